"""Puts batches of OTLP rows into the embedded engine."""

from collections import Counter
from collections.abc import Iterable

from clients.telemetry.engine import SQL_TYPES, Database
from clients.telemetry.otlp.rows import COLUMNS, Batch
from clients.telemetry.schema import TABLES


def insert(db: Database, batch: Batch, number: int = 0) -> None:
    for name, columns in batch.tables.items():
        values = (_column(TABLES[name].get(column, "string")) for column in COLUMNS[name])
        empty = [c for c, kind in TABLES[name].items() if kind == "string" and c not in COLUMNS[name]]
        db.execute(
            f"INSERT INTO kept.{name} ({', '.join(['_Batch', *empty, *COLUMNS[name]])}) "
            f"SELECT {', '.join([str(number), *[repr('')] * len(empty), *values])}",
            columns,
        )


def _column(kind: str) -> str:
    if kind == "datetime":
        return """make_timestamp(unnest(from_json(?, '["BIGINT"]')))"""
    return f"""unnest(from_json(?, '["{SQL_TYPES[kind]}"]'))"""


def shared_names(services: Iterable[tuple[str, str]]) -> set[str]:
    """The names that services of two namespaces have."""
    namespaces = Counter(name for name, namespace in set(services) if namespace)
    return {name for name, count in namespaces.items() if count > 1}
