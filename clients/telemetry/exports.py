"""Reads exported tables into DuckDB with the workspace's column names and types."""

import re
from pathlib import Path

import duckdb

from clients.telemetry.base import TelemetryError
from clients.telemetry.engine import SQL_TYPES
from clients.telemetry.schema import TABLES

EXPECTED = {
    "datetime": "a time such as 2024-01-31T12:00:00Z",
    "int": "a whole number",
    "real": "a number",
    "bool": "true or false",
}
CLOCKS = ("%H:%M:%S.%n", "%H:%M:%S", "%H:%M", "%I:%M:%S.%n %p", "%I:%M:%S %p", "%I:%M %p")
RAGGED = "its rows differ in their number of columns, their quoting or their line ends"


def find(folder: Path, paths: list[Path]) -> dict[Path, str]:
    """Each export and its table: `AppRequests.csv`, `AppRequests (2).csv` or `AppRequests/any.parquet`."""
    return {
        path: name
        for path in paths
        for name in TABLES
        if path.suffix.lower() in (".csv", ".parquet")
        and re.match(rf"{name}(?![a-z])", path.relative_to(folder).parts[0], re.IGNORECASE)
    }


def load(db: duckdb.DuckDBPyConnection, files: dict[Path, str]) -> None:
    """A column that a file lacks reads as empty."""
    for path, name in files.items():
        try:
            if path.stat().st_size:
                _Export(db, path).insert_into(name)
        except (duckdb.Error, ValueError) as error:
            cause = " ".join(str(error).splitlines()[:3])
            if "sniffing" in cause:
                cause = RAGGED
            raise TelemetryError(f"{path.name}: {cause}") from error
    db.execute("DROP TABLE IF EXISTS export")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class _Export:
    def __init__(self, db: duckdb.DuckDBPyConnection, path: Path) -> None:
        self._db = db
        self._semicolons = self._decimal_comma = False
        is_csv = path.suffix.lower() == ".csv"
        reader = self._csv_reader(path) if is_csv else "read_parquet($path)"
        # DuckDB reads a path as a pattern.
        pattern = re.sub(r"[*?\[]", r"[\g<0>]", str(path))
        db.execute(f"CREATE OR REPLACE TEMP TABLE export AS FROM {reader}", {"path": pattern})
        if is_csv:
            self._drop_blank_rows()

    def _drop_blank_rows(self) -> None:
        cells = [_quoted(header) for header, *_ in self._db.execute("DESCRIBE export").fetchall()]
        blank = " AND ".join(f"coalesce(trim({cell}), '') = ''" for cell in cells)
        self._db.execute(f"DELETE FROM export WHERE {blank}")
        if self._db.execute(f"FROM export WHERE {cells[-1]} IS NULL LIMIT 1").fetchone():
            raise ValueError(RAGGED)

    def _csv_reader(self, path: Path) -> str:
        """The header is the line that names TimeGenerated; a spreadsheet may have titles above it."""
        with path.open(encoding="utf-8-sig") as file:
            try:
                lines = [file.readline() for _ in range(20)]
            except UnicodeDecodeError as error:
                raise ValueError('is not UTF-8; save it as "CSV UTF-8"') from error
        for skip, line in enumerate(lines):
            if "timegenerated" in line.lower():
                delimiter = max(",;\t|", key=line.count)
                self._semicolons = delimiter == ";"
                # Only a cell that a short row lacks reads as NULL.
                return (
                    f"read_csv($path, header=true, all_varchar=true, skip={skip}, delim='{delimiter}', "
                    "quote='\"', escape='\"', comment='', null_padding=true, nullstr=chr(0), parallel=false)"
                )
        raise ValueError("has no TimeGenerated column")

    def insert_into(self, name: str) -> None:
        known = {column.lower(): column for column in TABLES[name]}
        found: dict[str, tuple[str, str]] = {}
        for header, sql_type, *_ in self._db.execute("DESCRIBE export").fetchall():
            bare, _, zone = (part.strip(" ]") for part in header.partition("["))
            column = known.get(bare.lower())
            if column and zone and zone.upper() != "UTC":
                raise ValueError(
                    f"{header} is not in UTC; set the portal's time zone to UTC and export again"
                )
            if column:
                found[column] = header, sql_type
        for needed in ("TimeGenerated", "AppRoleName"):
            if needed not in found:
                raise ValueError(f"has no {needed} column")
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
        if kind == "string":
            return f"coalesce(trim({source}::VARCHAR), '')"
        if sql_type != "VARCHAR":
            return f"to_json({source})" if kind == "dynamic" else f"{source}::{SQL_TYPES[kind]}"
        text = f"nullif(trim({source}), '')"
        if kind == "dynamic":
            return f"coalesce(try_cast({text} AS JSON), to_json({text}))"
        expected = EXPECTED[kind]
        if kind == "datetime":
            value = self._time(header, text)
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

    def _time(self, header: str, text: str) -> str:
        iso = rf"if(regexp_matches({text}, '^\d{{4}}'), try_cast({text} AS TIMESTAMPTZ)::TIMESTAMP, NULL)"
        if not self._first(text, f"{iso} IS NULL"):
            return iso
        plain = rf"regexp_replace({text}, '[,\s\x{{202f}}]+', ' ', 'g')"

        def read(date: str) -> str:
            formats = [f"{date} {clock}" for clock in CLOCKS]
            return f"coalesce({iso}, try_strptime({plain}, {formats})::TIMESTAMP)"

        month_first, day_first = read("%m/%d/%Y"), read("%d/%m/%Y")
        fitting = [
            reading
            for reading in (month_first, day_first, read("%d.%m.%Y"))
            if not self._first(text, f"{reading} IS NULL")
        ]
        if len(fitting) > 1:
            # The portal writes the month first and a twelve-hour clock. Anything else could be either.
            unclear = self._first(text, f"{month_first} != {day_first} AND {text} NOT ILIKE '%M'")
            if unclear:
                raise ValueError(
                    f'{header} holds "{unclear}", in which day and month could be either way round; '
                    "format the column as yyyy-mm-dd hh:mm:ss.000"
                )
        return fitting[0] if fitting else month_first
