"""Writes the evidence as text for a model, within a budget."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from clients.telemetry import Cell, Table
from clients.telemetry.base import timestamp
from domain.alert import Alert
from domain.base import shorten
from domain.deployment import Deployment
from domain.investigation import Investigation, PastIncident
from domain.redaction import redact
from pipelines.incident.investigation import blame
from pipelines.incident.investigation.conditions import fill, show
from pipelines.incident.investigation.evidence import EXCEPTIONS, SERVICES, TRACES, Evidence, Finding

BYTES_PER_TOKEN = 3
"""Prose takes about four; names and figures take fewer."""
HEADINGS_RESERVE = 240
COMMITS_LISTED = 5


@dataclass(frozen=True)
class Item:
    section: str
    text: str
    worth: float
    """The least worth is dropped first."""


def tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


def pack(items: Sequence[Item], budget: int) -> tuple[str, dict[str, int]]:
    """The text, in the items' own order, and how many items each section lost."""
    room = budget - HEADINGS_RESERVE
    kept: set[int] = set()
    for index, item in sorted(enumerate(items), key=lambda pair: -pair[1].worth):
        room -= tokens(item.text + "\n")
        if room < 0:
            break
        kept.add(index)
    sections: dict[str, list[str]] = {}
    for index in sorted(kept):
        sections.setdefault(items[index].section, []).append(items[index].text)
    dropped = Counter(item.section for index, item in enumerate(items) if index not in kept)
    if dropped:
        sections["Left out for length"] = [f"{section}: {count}" for section, count in dropped.items()]
    return "\n\n".join("\n".join([f"# {name}", *lines]) for name, lines in sections.items()), dict(dropped)


def items(
    alert: Alert,
    state: Investigation,
    evidence: Evidence,
    ranked: Iterable[Finding],
    tables: Mapping[str, Table],
) -> Iterator[Item]:
    window, scope = evidence.window, evidence.scope()
    yield Item("Alert", f"Sev{alert.severity}: {show(redact(alert.title), 200)}", 200)
    yield Item("Alert", f"Service: {evidence.service or 'not known'}", 200)
    yield Item("Alert", f"Now: {timestamp(window.start)} to {timestamp(window.end)}", 200)
    yield Item("Alert", f"Before: from {timestamp(window.baseline_start)}", 200)
    if state.hint:
        yield Item("Alert", f"A responder's hint: {show(redact(state.hint), 400)}", 95)
    if alert.description:
        yield Item("Alert", show(alert.description, 400), 75)
    for name, value in alert.facts.items():
        yield Item("Alert", show(f"{name}: {value}", 200), 45)
    for place, finding in enumerate(ranked):
        yield Item("What changed", f"[{finding.query}] {finding.line}", max(100 - 2 * place, 30))
    for finding in evidence.findings:
        if finding.weak:
            yield Item("What changed a little", f"[{finding.query}] {finding.line}", 40)
        elif not finding.abnormal:
            yield Item("What did not change", f"[{finding.query}] {finding.line}", 20)
    yield from _changes(evidence)
    for place, past in enumerate(state.similar):
        yield Item("Similar past incidents", _past(past), 62 - 6 * place)
    for caller in sorted(scope & evidence.calls.keys()):
        yield Item("Calls", shorten(f"{caller} calls {', '.join(sorted(evidence.calls[caller]))}", 600), 65)
    thrown = [row for row in tables.get(EXCEPTIONS, Table()).records() if row["Service"] in scope]
    for place, row in enumerate(thrown[:5]):
        head = fill("{ExceptionType} in {Service}, {CountNow} times", row)
        frames = "".join(f"\n  at {show(frame, 200)}" for frame in str(row["Stack"] or "").splitlines())
        yield Item("Exceptions", f"{head}: {show(row['Message'], 200)}{frames}", 85 - 6 * place)
    for place, row in enumerate(tables.get(TRACES, Table()).records()):
        head = fill("{Service} {Operation} took {Ms} ms" + (" and failed" if row["Failed"] else ""), row)
        yield Item("Slowest or failed traces", head + _calls(row["Calls"]), 72 - 4 * place)
    for row in tables.get(SERVICES, Table()).records():
        if row["Service"] in scope:
            line = "{Service}: median {MedianBefore} to {MedianNow} ms, p95 {P95Before} to {P95Now} ms"
            yield Item("Response times, before and now", fill(line, row), 35)


def _changes(evidence: Evidence) -> Iterator[Item]:
    for finding in evidence.findings:
        if finding.onset:
            yield Item("When it began", f"{blame.when(finding.onset.at)}: {finding.claim}", 88)
    links = {(link.commit, link.method): link for finding in evidence.findings for link in finding.links}
    for place, link in enumerate(sorted(links.values(), key=lambda link: -link.strength)):
        head = f"{link.method} ({show(link.path, 200)}) changed in commit {link.commit[:7]} and {link.how}:"
        yield Item("Changed methods", head + _indented(link.diff), max(92 - 8 * place, 25))
        source = f"{link.method} after commit {link.commit[:7]}:{_indented(link.source)}"
        yield Item("Their source", source, max(60 - 8 * place, 15))
    for shipped in evidence.deployments.values():
        for place, deployment in enumerate(shipped):
            yield Item("Deployments", _deployment(deployment), 80 - 12 * place)


def _deployment(deployment: Deployment) -> str:
    lines = [
        f"{commit.sha[:7]} {commit.subject} ({commit.author}): "
        + shorten(", ".join(file.path for file in commit.files), 240)
        for commit in deployment.commits[-COMMITS_LISTED:]
    ]
    if (more := len(deployment.commits) - len(lines)) or deployment.incomplete:
        lines.append(f"and {more} earlier commits" if more else "and more that was not read")
    return blame.headline(deployment) + _indented("\n".join([*lines, deployment.change]))


def _past(past: PastIncident) -> str:
    lines = [
        *(f"Confirmed cause: {show(cause, 300)}" for cause in past.confirmed[:3]),
        *(f"Marked wrong: {show(cause, 200)}" for cause in past.wrong[:3]),
    ]
    return redact(f"{past.id}, {past.at:%Y-%m-%d}: {show(past.title, 200)}" + _indented("\n".join(lines)))


def _indented(text: str) -> str:
    """So that no line of it can pass for one of the bundle's headings."""
    return "".join(f"\n  {line}" for line in text.splitlines())


def _calls(packed: Cell) -> str:
    """A trace's failed and slowest calls."""
    try:
        calls = sorted(json.loads(str(packed)), key=lambda call: (-call[4], -call[3]))
    except (ValueError, TypeError):
        return ""
    return "".join(
        f"\n  {show(caller)} > {show(target)} x{count}, {show(ms)} ms"
        + (f", {failed} failed" if failed else "")
        for caller, target, count, ms, failed in calls[:6]
    )
