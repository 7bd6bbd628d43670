"""Copies a store into one file, which is itself a SQLite store, and back."""

import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from store.azure import AzureStore
from store.contract import FORMAT
from store.jobs import Job
from store.migrate import Snapshot, Totals
from store.probe import PARTITION as PROBE
from store.sqlite import SCHEMA

PASSES = 3


def totals_in(file: Path) -> Totals:
    """Raises ValueError unless it is a sound store that this release can open."""
    try:
        with closing(Snapshot(file)) as snapshot:
            totals = snapshot.begin()
            if snapshot.is_sound():
                return totals
    except ValidationError as error:
        raise ValueError(f"{file} cannot be read as a Pawl store: a job is damaged") from error
    except (sqlite3.Error, ValueError) as error:
        raise ValueError(f"{file} cannot be read as a Pawl store: {error}") from error
    raise ValueError(f"{file} is damaged")


def copy_sqlite(source: Path, target: Path) -> None:
    """Exact, as of one moment, even beside a running bot."""
    try:
        with (
            closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as stored,
            closing(sqlite3.connect(target)) as copy,
        ):
            stored.backup(copy)
            copy.executescript(
                "UPDATE jobs SET leased_until = 0, receipt = NULL; PRAGMA journal_mode = DELETE;"
            )
    except sqlite3.Error as error:
        raise ValueError(f"{source} cannot be copied as a Pawl store: {error}") from error


async def copy_azure(source: AzureStore, target: Path) -> bool:
    """A table has no snapshots, so it is read until two readings agree. False if it kept changing."""
    try:
        return await _read_until_steady(source, target)
    except sqlite3.Error as error:
        raise ValueError(f"the backup cannot be written: {error}") from error


async def _read_until_steady(source: AzureStore, target: Path) -> bool:
    readings: list[bytes] = []
    with closing(sqlite3.connect(target)) as copy:
        copy.executescript(SCHEMA + "PRAGMA journal_mode = DELETE;")
        for _ in range(PASSES):
            copy.executescript("DELETE FROM rows; DELETE FROM jobs;")
            reading = sha256()
            async for partition, item in source.contents():
                if partition == PROBE:
                    continue
                reading.update(f"{partition} {item.id if isinstance(item, Job) else item.version}".encode())
                if isinstance(item, Job):
                    job = (
                        item.id,
                        FORMAT,
                        item.model_dump_json(),
                        item.lane,
                        item.priority,
                        item.due.timestamp(),
                    )
                    copy.execute(
                        "INSERT INTO jobs (id, format, body, lane, priority, due) VALUES (?, ?, ?, ?, ?, ?)",
                        job,
                    )
                else:
                    row = partition, item.key.encode(), FORMAT, item.version, item.value
                    copy.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", row)
            copy.commit()
            if reading.digest() in readings[-1:]:
                return True
            readings.append(reading.digest())
    return False
