"""Saves the tests from simulating the same traffic, and running the same query on it, more than once.

Both are pure functions, and together they would be half of the suite's time. The first run of each is real.
"""

import sys
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import sha256
from importlib import metadata

import httpcore2

from bot.demo.shop import write_telemetry as _write_telemetry
from clients.telemetry.folder import FolderTelemetry

_written, _answers, _installed = {}, {}, {}
_query = FolderTelemetry.query

default_ssl_context = cache(httpcore2.default_ssl_context)
"""Each model's client would read the system's certificates anew."""


def packages_distributions():
    """Each run of the doctor would read every installed package's list of files anew."""
    key = tuple(sys.path)
    if key not in _installed:
        _installed[key] = metadata.packages_distributions()
    return _installed[key]


def on_the(clock, **period):
    """Moves the clock on to the next whole period, at which other tests' shops break too."""
    seconds, now = timedelta(**period).total_seconds(), clock()
    then = datetime.fromtimestamp((now.timestamp() // seconds + 1) * seconds, UTC)
    clock.advance(seconds=(then - now).total_seconds())
    return then


def write_telemetry(folder, *arguments, **options):
    key = repr((arguments, options))
    if key not in _written:
        alert = _write_telemetry(folder, *arguments, **options)
        _written[key] = alert, {file.name: file.read_bytes() for file in folder.glob("*.parquet")}
    alert, files = _written[key]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return deepcopy(alert)


async def query(self, kql):
    """In place of `FolderTelemetry.query`, for a flat folder with Parquet files, as the shop writes."""
    files = sorted(self._folder.glob("*"))
    if not (any(file.suffix == ".parquet" for file in files) and all(file.is_file() for file in files)):
        return await _query(self, kql)
    key = kql.text, self._timeout, *((file.name, sha256(file.read_bytes()).digest()) for file in files)
    if key not in _answers:
        _answers[key] = await _query(self, kql)
    return _answers[key].model_copy(deep=True)
