"""Runs KQL on a folder of exported tables and OTLP files, with the embedded engine."""

from datetime import datetime
from pathlib import Path

from clients.telemetry import engine, exports
from clients.telemetry.base import Kql, Table, TelemetryError
from clients.telemetry.dates import NEAR, Dates
from clients.telemetry.otlp import files
from clients.telemetry.otlp.files import Stamp

SMALL_FOLDER = 20_000_000
"""Below this many bytes, sharing a query between threads costs more than it saves."""


class FolderTelemetry:
    def __init__(self, folder: Path, timeout: float = 30) -> None:
        self._folder = folder
        self._timeout = timeout
        self._thread = engine.DatabaseThread()
        self._db: engine.Database | None = None
        self._exports: dict[Path, Stamp] = {}
        self._otlp = files.Files()
        self._dates = Dates()

    async def load(self, near: datetime | None = None) -> int:
        """Reads the folder now, so that a bad file is reported at once. Returns the number of files.

        `near`, such as the alert's time, settles dates that could be read two ways.
        """
        await self._thread.do(lambda: self._current(near))
        return len(self._exports) + len(self._otlp)

    async def query(self, kql: Kql) -> Table:
        near = max((one for one in kql.arguments.values() if isinstance(one, datetime)), default=None)
        return await self._thread.do(lambda: engine.run(self._current(near), kql, self._timeout))

    async def close(self) -> None:
        await self._thread.do(self._drop)

    def _drop(self) -> None:
        if self._db:
            self._db.close()
        self._db, self._otlp = None, files.Files()

    def _current(self, near: datetime | None) -> engine.Database:
        """The database, brought up to date if a file has come, gone or changed."""
        try:
            return self._refreshed(near or self._dates.near)
        except OSError as error:
            self._drop()
            raise TelemetryError(f"{error.filename}: {error.strerror}") from error
        except Exception:
            self._drop()
            raise

    def _refreshed(self, near: datetime | None) -> engine.Database:
        if not self._folder.is_dir():
            raise TelemetryError(f"{self._folder} is not a folder")
        paths = sorted([*self._folder.glob("*"), *self._folder.glob("*/*")])
        tables = exports.find(self._folder, paths)
        exported = {path: Stamp.of(path) for path in tables}
        otlp = files.find(path for path in paths if path not in tables)
        settled = self._dates.near
        redate = self._dates.were_ambiguous and near and not (settled and abs(near - settled) < NEAR)
        if self._db is None or redate or exported != self._exports or not self._otlp.only_grew(otlp):
            self._drop()
            size = sum(stamp.size for stamp in (exported | otlp).values())
            self._db, self._exports = engine.new_database(size < SMALL_FOLDER), exported
            self._dates = Dates(near)
            exports.load(self._db, tables, self._dates)
            self._db.execute("SET enable_external_access=false")
        self._otlp.read(self._db, otlp)
        return self._db
