"""Finds and reads the JSON files of the Collector's file exporter, also while it writes them."""

import gc
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import structlog
from pydantic_core import from_json

from clients.telemetry.base import TelemetryError
from clients.telemetry.engine import Database, show_namespaces
from clients.telemetry.otlp import tables
from clients.telemetry.otlp.rows import Rows

MAX_MESSAGE_BYTES = 512_000_000
ROWS_AT_ONCE = 10_000
HEAD_BYTES = 4096

_START = r'\{\s*"resource(?:Spans|Logs|Metrics)"\s*:\s*\['
_OTLP = re.compile(rf"\ufeff?\s*(?:\{{\}}\s*)*(\[\s*)?{_START}")
_NEXT_MESSAGE = re.compile(_START)

log = structlog.get_logger()


class Stamp(NamedTuple):
    changed: int
    size: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        stat = path.stat()
        return cls(stat.st_mtime_ns, stat.st_size)


def find(paths: Iterable[Path]) -> dict[Path, Stamp]:
    """The files that begin as OTLP does, whatever their names."""
    stamps = {path: Stamp.of(path) for path in paths if path.is_file()}
    return {path: stamp for path, stamp in stamps.items() if _opening(path, stamp)}


def _open(path: Path) -> io.BufferedIOBase:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")


@lru_cache(maxsize=4096)
def _opening(path: Path, stamp: Stamp) -> str:
    """The file up to its first list of resources, or nothing if it is not OTLP."""
    with suppress(EOFError, gzip.BadGzipFile, zlib.error), _open(path) as file:
        if found := _OTLP.match(file.read1(HEAD_BYTES).decode(errors="replace")):
            return found[0].lstrip("\ufeff \t\r\n")
    return ""


@dataclass
class _Progress:
    stamp: Stamp
    lines: int = 0
    end: int = 0
    """Where the last whole message ends. It stays 0 in a file that can only be read from its start."""
    tail: bytes = b""
    """What comes just before `end`."""

    def continues(self, path: Path) -> bool:
        with path.open("rb") as file:
            file.seek(self.end - len(self.tail))
            return bool(self.tail) and file.read(len(self.tail)) == self.tail


class Files:
    """The OTLP files in one database. Of a file that has grown, only the new lines are read."""

    def __init__(self) -> None:
        self._progress: dict[Path, _Progress] = {}
        self._services: set[tuple[str, str]] = set()
        self._seen: set[int] = set()

    def __len__(self) -> int:
        return len(self._progress)

    def only_grew(self, files: dict[Path, Stamp]) -> bool:
        return all(
            path in files and (files[path] == read.stamp or read.continues(path))
            for path, read in self._progress.items()
        )

    def read(self, db: Database, files: dict[Path, Stamp]) -> None:
        shared = tables.shared_names(self._services)
        for path, stamp in files.items():
            if path in self._progress and self._progress[path].stamp == stamp:
                continue
            progress = self._progress.setdefault(path, _Progress(stamp))
            progress.stamp = stamp
            try:
                with _no_garbage_collection():
                    self._read(db, path, progress)
            except (ValueError, RecursionError, gzip.BadGzipFile, zlib.error) as error:
                line = f"line {progress.lines + 1}: " if progress.lines else ""
                cause = "nested too deep" if isinstance(error, RecursionError) else error
                raise TelemetryError(f"{path.name}: {line}{cause}") from error
        if (now_shared := tables.shared_names(self._services)) != shared:
            show_namespaces(db, now_shared)

    def _read(self, db: Database, path: Path, progress: _Progress) -> None:
        rows = Rows()
        for text in _texts(path, progress):
            # A rotated file and its compressed copy can both be there.
            if hash(text) not in self._seen:
                self._seen.add(hash(text))
                for message in _messages(text):
                    rows.add(message)
            if len(rows) >= ROWS_AT_ONCE:
                self._insert(db, path, rows)
                rows = Rows()
        self._insert(db, path, rows)

    def _insert(self, db: Database, path: Path, rows: Rows) -> None:
        batch = rows.batch()
        tables.insert(db, batch)
        self._services |= batch.services
        for reason, count in batch.rejected.items():
            log.warning("OTLP items left out", file=path.name, count=count, reason=reason)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _texts(path: Path, progress: _Progress) -> Iterator[str]:
    """Each line that is not yet read, or all of a file that is pretty-printed or one array."""
    opening = _opening(path, progress.stamp)
    with suppress(EOFError), _open(path) as file:
        if opening.startswith("[") or "\n" in opening.lstrip("{}\r\n") or re.match(r"\{\s*\n", opening):
            yield _text(file.read(MAX_MESSAGE_BYTES + 1))
            return
        file.seek(progress.end)
        while line := file.readline(MAX_MESSAGE_BYTES + 1):
            if line.rstrip().endswith(b"[") and not progress.lines:
                yield _text(line + file.read(MAX_MESSAGE_BYTES))
                return
            yield _text(line)
            if not line.endswith(b"\n"):
                return
            progress.lines += 1
            if not isinstance(file, gzip.GzipFile):
                progress.end += len(line)
                progress.tail = (progress.tail + line[-HEAD_BYTES:])[-HEAD_BYTES:]


def _text(raw: bytes) -> str:
    if len(raw) > MAX_MESSAGE_BYTES:
        raise ValueError(f"a line, or a pretty-printed file, may hold {MAX_MESSAGE_BYTES // 10**6} MB")
    return raw.decode("utf-8-sig", errors="replace").strip()


def _messages(text: str) -> Iterable[Any]:
    try:
        parsed = from_json(text)
    except ValueError:
        return _one_by_one(text)
    return parsed if isinstance(parsed, list) else [parsed]


def _one_by_one(text: str) -> Iterator[Any]:
    """Passes over a message that was cut short, as by a Collector that is writing or was killed."""
    decoder, found = json.JSONDecoder(), _NEXT_MESSAGE.search(text)
    while found:
        try:
            message, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            found = _NEXT_MESSAGE.search(text, found.end())
            unread = text[error.pos : found.start() if found else None]
            if not error.msg.startswith("Unterminated") and _goes_on(unread):
                raise ValueError(f"not valid JSON: {error.msg} at character {error.pos + 1}") from error
        else:
            yield message
            found = _NEXT_MESSAGE.search(text, end)


def _goes_on(unread: str) -> bool:
    """After a cut comes at most part of a word or number; after a mistake, the rest of the message."""
    return "}" in unread
