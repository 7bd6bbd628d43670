"""Reads exported tables into DuckDB with the workspace's column names and types."""

import re
import shutil
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from clients.telemetry.base import TelemetryError
from clients.telemetry.dates import Dates
from clients.telemetry.engine import SQL_TYPES
from clients.telemetry.schema import TABLES

EXPECTED = {
    "datetime": "a time such as 2024-01-31T12:00:00Z",
    "int": "a whole number",
    "real": "a number",
    "bool": "true or false",
}
RAGGED = "its rows differ in their number of columns or their quoting"
NO_VALUE = ("", "n/a", "#n/a", "na", "null", "none", "-", "\u2013", "\u2014")
TOTAL = r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|ergebnis|average|count)\b.*"
HEADER_LINES = 20


def find(folder: Path, paths: list[Path]) -> dict[Path, str]:
    """Each export and its table: `AppRequests.csv`, `AppRequests (2).csv` or `AppRequests/any.parquet`."""
    return {
        path: name
        for path in paths
        for name in TABLES
        if path.suffix.lower() in (".csv", ".parquet")
        and re.match(rf"{name}(?![a-z])", path.relative_to(folder).parts[0], re.IGNORECASE)
    }


def load(db: duckdb.DuckDBPyConnection, files: dict[Path, str], dates: Dates) -> None:
    """A column that a file lacks reads as empty."""
    for path, name in files.items():
        try:
            if path.stat().st_size:
                _Export(db, path, dates).insert_into(name)
        except (duckdb.Error, ValueError) as error:
            cause = " ".join(str(error).splitlines()[:3])
            if "sniffing" in cause:
                cause = RAGGED
            if isinstance(error, UnicodeDecodeError):
                cause = 'is not UTF-8; save it as "CSV UTF-8"'
            raise TelemetryError(f"{path.name}: {cause}") from error
    db.execute("DROP TABLE IF EXISTS export")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _letters(header: str) -> str:
    """The same for `DurationMs`, `duration_ms` and `Duration (ms)`."""
    return re.sub(r"[\W_]", "", header).lower()


class _Export:
    def __init__(self, db: duckdb.DuckDBPyConnection, path: Path, dates: Dates) -> None:
        self._db = db
        self._dates = dates
        self._semicolons = self._decimal_comma = False
        self._is_csv = path.suffix.lower() == ".csv"
        if self._is_csv:
            self._read_csv(path)
        else:
            self._read("read_parquet($path)", path)

    def _read(self, reader: str, path: Path) -> None:
        # DuckDB reads a path as a pattern.
        pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path))
        self._db.execute(f"CREATE OR REPLACE TEMP TABLE export AS FROM {reader}", {"path": pattern})

    def _read_csv(self, path: Path) -> None:
        """The header is the line that names TimeGenerated; a spreadsheet may have titles above it."""
        with path.open(encoding="utf-8-sig") as file, TemporaryDirectory() as folder:
            header = next((one for one in islice(file, HEADER_LINES) if "timegenerated" in _letters(one)), "")
            if not header:
                raise ValueError("has no TimeGenerated column")
            # DuckDB takes one kind of line end in a file.
            with (copy := Path(folder, "export.csv")).open("w", encoding="utf-8", newline="\n") as written:
                written.write(header)
                shutil.copyfileobj(file, written)
            delimiter = max(",;\t|", key=header.count)
            self._semicolons = delimiter == ";"
            # Only a cell that a short row lacks reads as NULL.
            self._read(
                f"read_csv($path, header=true, all_varchar=true, skip=0, delim='{delimiter}', quote='\"', "
                "escape='\"', comment='', null_padding=true, nullstr=chr(0), parallel=false)",
                copy,
            )

    def _drop_other_rows(self, time: str, role: str) -> None:
        """Blank rows, totals and a repeated header."""
        cells = [_quoted(header) for header, *_ in self._db.execute("DESCRIBE export").fetchall()]
        time_cell, whole_row = f"concat({_quoted(time)})", f"trim(concat_ws(' ', {', '.join(cells)}))"
        blank = f"trim(concat({time_cell}, {_quoted(role)})) = ''"
        total = rf"NOT regexp_matches({time_cell}, '\d[:/.-]\d') AND regexp_full_match({whole_row}, ?)"
        self._db.execute(f"DELETE FROM export WHERE {blank} OR {time_cell} = ? OR ({total})", [time, TOTAL])
        if self._db.execute(f"FROM export WHERE {cells[-1]} IS NULL LIMIT 1").fetchone():
            raise ValueError(RAGGED)

    def _columns(self, name: str) -> dict[str, tuple[str, str]]:
        """The header and SQL type of each of the table's columns that the file has."""
        known = {_letters(column): column for column in TABLES[name]}
        described = self._db.execute("DESCRIBE export").fetchall()
        found: dict[str, tuple[str, str]] = {}
        for header, sql_type, *_ in described:
            bare, zone, *_ = (*re.split(r"[\[(]", header), "")
            column = known.get(_letters(header)) or known.get(_letters(bare))
            if column == "TimeGenerated" and _letters(zone) not in ("", "utc"):
                raise ValueError(
                    f"{header} is not in UTC; set the portal's time zone to UTC and export again"
                )
            # A workspace's own export has both ResourceId and _ResourceId.
            if column and (column not in found or header == column):
                found[column] = header, sql_type
        for needed in ("TimeGenerated", "AppRoleName"):
            if needed not in found:
                raise ValueError(f"has no {needed} column")
        if "DurationMs" in TABLES[name].keys() - found.keys():
            for header, *_ in described:
                if _letters(header).startswith("duration"):
                    raise ValueError(f"{header} may not be in milliseconds; if it is, name it DurationMs")
        return found

    def insert_into(self, name: str) -> None:
        found = self._columns(name)
        if self._is_csv:
            self._drop_other_rows(found["TimeGenerated"][0], found["AppRoleName"][0])
        # Excel separates with semicolons where the comma is the decimal mark.
        self._decimal_comma = self._semicolons and any(
            self._first(_quoted(header), f"contains({_quoted(header)}, ',')")
            for column, (header, _) in found.items()
            if TABLES[name][column] in ("int", "real")
        )
        values = {column: self._convert(*source, TABLES[name][column]) for column, source in found.items()}
        self._db.execute(
            f"INSERT INTO kept.{name} ({', '.join(map(_quoted, values))}) "
            f"SELECT {', '.join(values.values())} FROM export"
        )

    def _convert(self, header: str, sql_type: str, kind: str) -> str:
        source = _quoted(header)
        if kind == "string" and _letters(header) == "resultcode":
            # pandas writes 500.0 where a column of numbers has gaps.
            source = rf"regexp_replace({source}::VARCHAR, '^(\d+)[.,]0$', '\1')"
        if kind == "string" and self._is_csv:
            return f"if(lower(trim({source})) IN ('n/a', '#n/a'), '', trim({source}))"
        if kind == "string":
            return f"coalesce(trim({source}::VARCHAR), '')"
        if sql_type != "VARCHAR":
            return f"to_json({source})" if kind == "dynamic" else f"{source}::{SQL_TYPES[kind]}"
        text = f"if(lower(trim({source})) IN {NO_VALUE}, NULL, trim({source}))"
        if kind == "dynamic":
            return f"coalesce(try_cast({text} AS JSON), to_json({text}))"
        expected = EXPECTED[kind]
        if kind == "datetime":
            value = self._dates.reading(self._db, header, text)
        elif kind == "bool":
            value = f"try_cast({text} AS BOOLEAN)"
        else:
            value = self._number(text)
            value = f"if({value} % 1 = 0, {value}, NULL)" if kind == "int" else value
            expected += " in a file with decimal commas" if self._decimal_comma else ""
        if bad := self._first(text, f"{value} IS NULL"):
            raise ValueError(f'{header} holds "{bad[:40]}", which is not {expected}')
        # One NaN would take away the average of every row that it is counted with.
        return f"if(isfinite({value}), {value}, NULL)" if kind == "real" else value

    def _first(self, text: str, condition: str) -> str | None:
        found = self._db.execute(f"SELECT {text} FROM export WHERE {text} NOTNULL AND {condition} LIMIT 1")
        row = found.fetchone()
        return str(row[0]) if row else None

    def _number(self, text: str) -> str:
        """NULL if the mark that separates thousands stands anywhere else."""
        point, thousands = (",", ".") if self._decimal_comma else (".", ",")
        gap = rf"[{thousands} \x{{a0}}\x{{202f}}]"
        grouped = rf"regexp_full_match({text}, '-?[1-9]\d{{0,2}}({gap}\d{{3}})+([{point}]\d+)?')"
        plain = (
            f"CASE WHEN {grouped} THEN regexp_replace({text}, '{gap}', '', 'g') "
            f"WHEN NOT contains({text}, '{thousands}') THEN {text} END"
        )
        return f"try_cast(replace({plain}, '{point}', '.') AS DOUBLE)"
