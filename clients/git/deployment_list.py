"""Reads a list of deployments from JSON, JSON Lines or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from clients.git.base import GitError
from clients.git.times import read_time
from domain.base import shorten

MAX_BYTES = 8 * 1024 * 1024
COLUMNS = {
    "service": ("service", "servicename", "app", "application", "approlename", "component"),
    "commit": (
        "commit",
        "sha",
        "commitsha",
        "commitid",
        "commithash",
        "gitsha",
        "headsha",
        "revision",
        "hash",
        "tag",
        "ref",
    ),
    "time": (
        "deployedat",
        "finishedat",
        "finishtime",
        "at",
        "time",
        "timestamp",
        "datetime",
        "deployed",
        "date",
        "updatedat",
        "createdat",
    ),
    "version": ("version", "appversion", "release"),
    "environment": ("environment", "environmentname", "env"),
}
STATUSES = ("conclusion", "status", "result", "state", "outcome")
"""A row can have several, as in `status=completed, conclusion=failure`."""
_SUCCEEDED = re.compile(
    r"|success(ful)?|succeeded(withissues)?|ok|deployed|done|completed|inactive|superseded"
)
_NOT_LIVE = re.compile(
    r"(startup)?fail|error|cancel|abort|skip|pending|queued|running|inprogress|waiting|requested|timedout"
    r"|actionrequired|stale|rejected|notdeployed|rolledback|reverted"
)

Row = Mapping[str, object]


@dataclass(frozen=True)
class Entry:
    place: str
    service: str
    """Empty for every service."""
    commit: str
    at: datetime
    version: str
    environment: str


class DeploymentList:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        self._kept: tuple[bytes, list[Entry]] = b"", []

    def entries(self) -> list[Entry]:
        """The successful deployments, as the file lists them now."""
        name = self._path.name
        try:
            with self._path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise GitError(f"{name} is over {MAX_BYTES >> 20} MB; remove its oldest deployments")
            if data != self._kept[0]:
                self._kept = data, parse(data.decode("utf-8-sig"), name)
        except OSError as error:
            raise GitError(f"{name} cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise GitError(f"{name} is not UTF-8; save it as UTF-8") from None
        return self._kept[1]


def parse(text: str, name: str) -> list[Entry]:
    entries = []
    try:
        is_json = name.lower().endswith((".json", ".jsonl")) or text.lstrip().startswith(("[", "{"))
        rows = list((_json_rows if is_json else _csv_rows)(text))
        headings = {heading for _, row in rows for heading in row}
        by_service = any(_key(heading) in COLUMNS["service"] for heading in headings)
        for position, row in rows:
            try:
                entries.append(_entry(f"{name}, {position}", row, by_service))
            except ValueError as error:
                raise ValueError(f"{position}: {error}") from None
    except json.JSONDecodeError as error:
        raise GitError(f"{name}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise GitError(f"{name} is nested too deeply") from None
    except (ValueError, csv.Error) as error:
        raise GitError(f"{name}, {error}") from None
    return [entry for entry in entries if entry]


def _key(heading: str) -> str:
    return re.sub(r"[^a-z]|utc\W*$", "", heading.lower())


def _json_rows(text: str) -> Iterator[tuple[str, Row]]:
    """An array, an object that holds one, or objects one after another."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)  # 1.10 is a version, and 12e3456 a commit
    gap, offset, line, counted = re.compile(r"[\s,\[\]]*"), 0, 1, 0
    if wrapper := re.match(r'\s*\{\s*"[^"]*"\s*:\s*(?=\[)', text):
        offset = wrapper.end()
    if wrapper or text.lstrip().startswith("["):
        text = text[: decoder.raw_decode(text, text.index("[", offset))[1]] if wrapper else text
        decoder.decode(text[offset:] if wrapper else text)  # a list that was cut short must not pass
    while (start := gap.match(text, offset)) and start.end() < len(text):
        line, counted = line + text.count("\n", counted, start.end()), start.end()
        row, offset = decoder.raw_decode(text, start.end())
        if not isinstance(row, dict):
            raise ValueError(f"line {line}: a deployment is an object with a commit and a time")
        rows = row.get("deployments")
        for one in rows if isinstance(rows, list) and all(isinstance(r, dict) for r in rows) else [row]:
            yield f"line {line}", one


def _csv_rows(text: str) -> Iterator[tuple[str, Row]]:
    """The header is the first line that names a commit and a time; a spreadsheet may have titles above it."""
    if not text.strip():
        return
    lines = io.StringIO(text, newline=None).readlines()
    for skipped, line in enumerate(lines[:20]):
        delimiter = max(",;\t|", key=line.count)
        rows = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
        header = next(rows, [])
        if all(set(map(_key, header)) & set(COLUMNS[column]) for column in ("commit", "time")):
            break
    else:
        raise ValueError("line 1: no header names a commit and a time, as in service,commit,time")
    for cells in rows:
        position = f"line {skipped + rows.line_num}"
        if any(cell.strip() for cell in cells[len(header) :]):
            raise ValueError(
                f"{position}: more cells than the header has; quote a cell that holds {delimiter}"
            )
        if "".join(cells).strip() and cells != header and not cells[0].startswith("#"):
            yield position, dict(zip(header, cells + [""] * len(header), strict=False))


def _entry(place: str, row: Row, by_service: bool) -> Entry | None:
    cells = {_key(heading): "" if value is None else str(value).strip() for heading, value in row.items()}
    service, commit, time, version, environment = (
        next(filter(None, map(cells.get, names)), "") for names in COLUMNS.values()
    )
    statuses = {re.sub(r"[\s_-]", "", cells[name].lower()): cells[name] for name in STATUSES if name in cells}
    if any(map(_NOT_LIVE.match, statuses)):
        return None
    for status, written in statuses.items():
        if not _SUCCEEDED.fullmatch(status):
            raise ValueError(f"the status {shorten(written, 40)} is unknown; write success or failed")
    if by_service and not service:
        raise ValueError("the service is empty; write * for every service")
    if not re.fullmatch(r"\w[\w./+@-]{0,199}", commit):
        raise ValueError(f"{shorten(commit, 60)} is not a sha or a tag" if commit else "the commit is empty")
    if cells.get("date") and re.match(r"\d\d?:", time):
        time = f"{cells['date']} {time}"
    return Entry(place, "" if service == "*" else service, commit, read_time(time), version, environment)
