"""Finds what a container's last log lines complain of."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pipelines.incident.cluster.objects import NEVER, moment, quoted
from pipelines.incident.cluster.state import RECENT, Container, Pod

Kind = Literal["lookup", "database", "pool", "credentials", "refused", "timeout"]

LONGEST_LINE = 2000
LINES = 200
OVER = timedelta(minutes=2)
"""A complaint is over once the log has gone on for this long without it."""

_KINDS: dict[Kind, str] = {
    "lookup": r"no such host|unknownhost|enotfound|eai_again|name or service not known|name resolution"
    r"|could not (?:resolve|translate) host|host not found|dns resolution failed|lookup \S+ on \S+:53",
    "database": r"read-only option|read.only (?:transaction|replica)|too many (?:connections|clients)"
    r"|max_user_connections|remaining connection slots|max number of clients|the table \S+ is full"
    r"|oom command not allowed|misconf redis|notwritableprimary|database system is (?:in recovery|shutting)",
    "pool": r"connection is not available, request timed out|queuepool limit|pool (?:is )?exhausted"
    r"|obtaining a connection from the pool",
    "credentials": r"access denied for user|authentication failed|login failed for user|wrongpass|noauth ",
    "refused": r"connection refused|econnrefused|unable ?to ?connect|no healthy upstream"
    r"|no instances available|communications link failure",
    "timeout": r"i/o timeout|connect(?:ion)? timed out|connect ?timeout|etimedout|no route to host"
    r"|network is unreachable",
}
_PATTERNS = {kind: re.compile(words) for kind, words in _KINDS.items()}
_HARMLESS = re.compile(r"otlp|opentelemetry|exporter|jaeger|zipkin|statsd|profiler|\[note\]|:431[78]\b")
_ERRORS = (
    re.compile(r"permission denied|address already in use|no space left|read-only file system|^panic:", re.I),
    re.compile(r"error|exception|fatal|panic|emerg|denied|cannot|can't|failed|not found", re.I),
)
"""The more telling first."""
_FRAME = re.compile(r"\s*(?:at |\.\.\. |File \"|--- End)")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(Z|[+-]\d\d:\d\d)?")
_HOST = r"[a-z0-9][a-z0-9.-]{0,252}"
_TARGETS = (
    re.compile(rf"(?:lookup|unknownhostexception:|enotfound|eai_again|host name|resolve host:?|upstream"
               rf"|resolution failed for|available for) \\?[\"']?({_HOST})()"),
    re.compile(rf"host='({_HOST})', port=(\d+)"),
    re.compile(rf"(?<![\w.-])((?:\d{{1,3}}\.){{3}}\d{{1,3}}|[a-z](?:{_HOST})?):(\d{{2,5}})(?![\w.-]\d|:\d)"),
)  # fmt: skip


@dataclass(frozen=True)
class Complaint:
    kind: Kind
    pod: Pod
    line: str
    targets: tuple[tuple[str, int | None], ...]
    """Each host that the line may be about, with its port."""

    @property
    def words(self) -> str:
        """The part of the line that complains."""
        line = quoted(_message(self.line), LONGEST_LINE)
        found = _PATTERNS[self.kind].search(line.lower())
        start = line.rfind(" ", 0, max(found.start() - 50, 0)) + 1 if found else 0
        return quoted(("…" if start else "") + line[start:], 150)


def complaints_of(pod: Pod, now: datetime) -> list[Complaint]:
    found = []
    for container in pod.containers:
        for line in _current(container, now):
            lower = line.lower()
            kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.search(lower)), None)
            if kind and not _HARMLESS.search(lower):
                targets = (pair for pattern in _TARGETS for pair in pattern.findall(lower))
                hosts = ((host.rstrip("."), int(port) if port else None) for host, port in targets)
                found.append(Complaint(kind, pod, line, tuple(dict.fromkeys(hosts))))
    return found


def last_error(container: Container) -> str:
    """The line that best says why it stopped."""
    logs = [container.previous_log, container.log]
    for log in reversed(logs) if "terminated" in container.status.get("state", {}) else logs:
        lines = [line for line in _lines(log) if not _FRAME.match(line)]
        if line := next(
            (one for words in _ERRORS for one in reversed(lines[-30:]) if words.search(one)), None
        ):
            return quoted(_message(line))
    return quoted(
        container.ended.get("message") or "".join(_lines(container.previous_log or container.log)[-1:])
    )


def _current(container: Container, now: datetime) -> list[str]:
    """A container that is ready has got over what it said at start-up."""
    if not container.ready:
        return _lines(container.previous_log) + _lines(container.log)
    if container.started == NEVER:
        return []
    timed, at = [], NEVER
    for line in _lines(container.log):
        if stamp := _TIME.search(line):
            at = moment(stamp[0])
            if stamp[1] and now - at > RECENT:
                at = NEVER + timedelta(seconds=1)
        timed.append((at, line))
    last = max([NEVER + 2 * OVER, *(at for at, _ in timed[-1:])])
    return [line for at, line in timed if at == NEVER or last - at <= OVER]


def _lines(log: str) -> list[str]:
    return [line[:LONGEST_LINE] for line in log.splitlines()[-LINES:] if line.strip()]


def _message(line: str) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        record = json.loads(line)
        return (
            ": ".join(str(record[key]) for key in ("message", "msg", "error", "err") if record.get(key))
            or line
        )
    return line
