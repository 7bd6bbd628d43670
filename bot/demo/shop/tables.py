"""Writes simulated rows as Parquet files with a Log Analytics workspace's columns."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_core import to_json

from bot.demo.shop.simulation import Tables


def _text(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "VARCHAR")


_ORIGIN = {"TimeGenerated": "DOUBLE", **_text("AppRoleName", "AppRoleInstance", "AppVersion")}
_TRACED = {**_ORIGIN, **_text("OperationId", "OperationName", "ParentId"), "ItemCount": "BIGINT"}
_SPAN = {**_TRACED, **_text("Id", "Name", "ResultCode"), "DurationMs": "DOUBLE", "Success": "BOOLEAN"}
_COLUMNS = {
    "AppRequests": {**_SPAN, **_text("Url")},
    "AppDependencies": {**_SPAN, **_text("Target", "DependencyType")},
    "AppExceptions": {
        **_TRACED,
        **_text("ProblemId", "ExceptionType", "Method", "Assembly"),
        **_text("OuterType", "OuterMessage", "OuterMethod", "InnermostType", "InnermostMessage"),
        "SeverityLevel": "INTEGER",
        "Details": "JSON",
    },
    "AppTraces": {**_TRACED, **_text("Message"), "SeverityLevel": "INTEGER"},
    "AppPerformanceCounters": {**_ORIGIN, **_text("Category", "Name"), "Value": "DOUBLE"},
}
_COPY = """
    COPY (
        SELECT * REPLACE (to_timestamp(TimeGenerated / 1000) AS TimeGenerated)
        FROM read_json($source, format = 'array', columns = $columns)
        ORDER BY TimeGenerated
    ) TO $target (FORMAT parquet)
"""


def write_tables(folder: Path, tables: Tables, part: str = "") -> None:
    """A reader sees each file whole: the old one or the new. Each `part` has files of its own."""
    import duckdb

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch, duckdb.connect() as database:
        source = Path(scratch, "rows")
        for table, columns in _COLUMNS.items():
            source.write_bytes(to_json(tables.get(table, [])))
            target = str(Path(scratch, table))
            database.execute(_COPY, {"source": str(source), "columns": columns, "target": target})
        for table in _COLUMNS:
            Path(scratch, table).replace(folder / f"{table}{part}.parquet")
