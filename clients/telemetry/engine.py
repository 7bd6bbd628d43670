"""The embedded engine: runs KQL on DuckDB tables that have the workspace's columns."""

import asyncio
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

import duckdb
import duckdb_kql

from clients.telemetry.base import MAX_ROWS, Kql, Table, TelemetryError, table
from clients.telemetry.schema import TABLES

T = TypeVar("T")
Database = duckdb.DuckDBPyConnection

KQL_TYPES = {datetime: "datetime", str: "string", int: "long"}
SQL_TYPES = {
    "datetime": "TIMESTAMP",
    "string": "VARCHAR",
    "dynamic": "JSON",
    "int": "BIGINT",
    "real": "DOUBLE",
    "bool": "BOOLEAN",
}

# The engine's parser shares its caches between threads.
_parsing = threading.Lock()


@lru_cache(maxsize=256)
def _translate(kql: str) -> tuple[duckdb_kql.TranslationResult, duckdb.Statement]:
    """Parsing costs more than running, so each query is parsed once, and its values are bound."""
    with _parsing, duckdb.connect() as parser:
        sql = duckdb_kql.to_sql(kql, {name: list(c) for name, c in TABLES.items()}, allow_write=False)
        [statement] = parser.extract_statements(str(sql))
        return sql, statement


def _without_needless_cast(kql: Kql) -> str:
    """`ItemCount` is a long here already. The cast's SQL covers every type, and is slow to plan.

    A query that names the column in any other way may have redefined it, and is left alone.
    """
    cast = "tolong(ItemCount)"
    only_cast = kql.body.count("ItemCount") == kql.code.count(cast)
    return kql.body.replace(cast, "ItemCount") if only_cast else kql.body


def new_database(one_thread: bool) -> Database:
    """Rows go into the empty tables of the schema `kept`. Queries read views of them."""
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET TimeZone='UTC'; SET enable_progress_bar=false; CREATE SCHEMA kept")
    if one_thread:
        db.execute("SET threads=1")
    for name, columns in TABLES.items():
        definitions = (
            f'"{column}" {SQL_TYPES[kind]}' + (" DEFAULT ''" if kind == "string" else "")
            for column, kind in columns.items()
        )
        db.execute(f"CREATE TABLE kept.{name} ({', '.join(definitions)}, _Namespace VARCHAR, _Batch BIGINT)")
    show_namespaces(db, ())
    return db


def show_namespaces(db: Database, services: Collection[str]) -> None:
    """From now on these services, and no others, read as `namespace.name`."""
    role = "AppRoleName"
    if services:
        db.execute("SET VARIABLE shared = $names", {"names": list(services)})
        shared = f"_Namespace != '' AND list_contains(getvariable('shared'), {role})"
        role = f"if({shared}, _Namespace || '.' || {role}, {role})"
    for name in TABLES:
        db.execute(
            f"CREATE OR REPLACE VIEW main.{name} AS "
            f"SELECT * EXCLUDE (_Namespace, _Batch) REPLACE ({role} AS AppRoleName) FROM kept.{name}"
        )


def run(db: Database, kql: Kql, timeout: float) -> Table:
    declared = ", ".join(f"{name}:{KQL_TYPES[type(value)]}" for name, value in kql.arguments.items())
    deadline = threading.Timer(timeout, db.interrupt)
    try:
        body = _without_needless_cast(kql)
        sql, statement = _translate(f"declare query_parameters({declared});\n{body}" if declared else body)
        values = dict(sql.parameters)
        for declaration in sql.declarations:
            value = kql.arguments[declaration.name]
            if declaration.slot in sql.slots:
                values[declaration.slot] = (
                    value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value
                )
        deadline.start()
        result = db.execute(statement, values)
        rows = [list(row) for row in result.fetchmany(MAX_ROWS + 1)]
        return table([column[0] for column in result.description], rows)
    except duckdb.InterruptException as error:
        raise TelemetryError(f"the query took more than {timeout:g} s") from error
    except (duckdb.Error, duckdb_kql.KqlError) as error:
        raise TelemetryError(str(error).splitlines()[0]) from error
    finally:
        deadline.cancel()


class DatabaseThread:
    """One thread owns a database, so the event loop never waits on it."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="telemetry")

    async def do(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
