"""Works out how much of the symptom each finding accounts for, where its query gives an excess.

An excess is the extra milliseconds, or the extra failures, of all of a service's requests together. A caller
that only waits for its callee has about the same excess as that callee, so the walk goes on down to the
service whose callees do not account for it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from clients.telemetry.base import Row, Table, number
from domain.base import shorten
from pipelines.incident.investigation.catalog import Catalog, Query
from pipelines.incident.investigation.evidence import Evidence, Finding
from pipelines.incident.investigation.survey import Survey, finding_of

MOST = 0.5
"""Callees account for their caller if they have this much of its excess."""
ENOUGH = 0.4
"""A cause has this much of the symptom."""
MOVED = 2
"""A service passes trouble on only if it rose by this many of its own spreads."""
UNEVEN = 4
"""Callers use different routes, so one may bear this many times its part of a callee's excess."""
SHORTEST_TIME_OUT_MS = 250
CLOCKS = timedelta(seconds=30)
"""How far apart two services may report one moment."""

TIME, FAILURES = "extra time", "extra failures"
NO_GRAPH = "No call graph shows what {} calls, so the cause may lie in something that it waits for."


@dataclass
class Node:
    """One service's excess of one kind, and what the walk makes of it."""

    excess: float
    changed: bool
    """Whether its query's test confirms it, or nearly."""
    moved: bool
    since: datetime | None
    clear_at: datetime | None
    share: float = 0
    explained_by: str | None = None
    doubt: str | None = None
    disputed: bool = False
    """Whether its callers count failures while it goes on answering, and counts none."""
    callees: dict[str, float] = field(default_factory=dict)
    """How much of its excess each could account for."""

    def began_after(self, other: "Node") -> bool:
        return bool(self.since and other.clear_at and self.since > other.clear_at + CLOCKS)


Nodes = dict[str, Node]


def apportion(evidence: Evidence, catalog: Catalog, survey: Survey) -> None:
    """Sets findings' `share`, `explained_by` and `shortfall`."""
    kinds = _measure(catalog, survey)
    if not any(kinds.values()):
        return
    graph = _Graph(evidence, survey)
    for nodes in kinds.values():
        for root in [evidence.service] if evidence.service else graph.tops(nodes):
            graph.walk(root, nodes)
    _explain_time_outs(kinds, evidence.service)
    _doubt_mild_slowness(kinds, evidence.service or "")
    for finding in evidence.findings:
        query = catalog.get(finding.query)
        if not (query.rule and (finding.abnormal or finding.weak)):
            continue
        if query.rule.excess:
            _settle(finding, _kind(query), kinds[_kind(query)], evidence.service)
        elif query.promql and not (query.id in catalog.own and finding.service == evidence.service):
            _settle_by_effect(finding, kinds, evidence.service)
    linked = {name for caller, callees in evidence.calls.items() for one in callees for name in (caller, one)}
    if not linked or (evidence.service and evidence.service not in linked):
        _without_graph(evidence, catalog, survey, kinds)


def _measure(catalog: Catalog, survey: Survey) -> dict[str, Nodes]:
    """Where a service and its callers both count its failures, the larger count stands."""
    kinds: dict[str, Nodes] = {TIME: {}, FAILURES: {}}
    latest = {row["Service"]: _time(row, "Latest") for row in survey.rows("services")}
    rows = list(_rows(catalog, survey))
    sound = {
        row["Service"]
        for query, row in rows
        if query.rule and query.rule.measure == "failures" and not _node(query, row).moved
    }
    for query, row in rows:
        nodes, node, service = kinds[_kind(query)], _node(query, row), str(row["Service"])
        answered, until = latest.get(service), _time(row, "Until")
        if node.changed and _kind(query) == FAILURES and service in sound and answered and until:
            node.disputed = answered >= until
        nodes[service] = max(nodes.get(service, node), node, key=lambda one: (one.changed, one.excess))
    return kinds


def _rows(catalog: Catalog, survey: Survey) -> Iterator[tuple[Query, Row]]:
    for query in catalog:
        if query.rule and query.rule.excess:
            for row in survey.tables.get(query.id, Table()).records():
                if row.get("Service") and query.test.judge(row) is not None:
                    yield query, row


def _kind(query: Query) -> str:
    failing = query.rule and query.rule.measure in ("failures", "failed-calls", "exceptions")
    return FAILURES if failing else TIME


def _time(row: Row, column: str) -> datetime | None:
    return datetime.fromisoformat(str(row[column])) if row.get(column) else None


def _node(query: Query, row: Row) -> Node:
    assert query.rule
    excess = max(0, number(row, query.rule.excess or ""))
    changed = excess > 0 and bool(query.test.judge(row) or query.test.leans(row))
    moved = changed or (excess > 0 and number(row, "Spreads") >= MOVED)
    return Node(excess, changed, moved, _time(row, "Since"), _time(row, "ClearAt"))


class _Graph:
    def __init__(self, evidence: Evidence, survey: Survey) -> None:
        self._evidence = evidence
        self._counts: dict[str, dict[str, float]] = defaultdict(dict)
        for row in survey.rows("calls"):
            if count := number(row, "Calls"):
                self._counts[str(row["Callee"])][str(row["Service"])] = count

    def tops(self, nodes: Nodes) -> list[str]:
        """The changed services that no changed one calls, for an alert that names none."""
        changed = [service for service, node in nodes.items() if node.changed]
        return sorted(set(changed).difference(*map(self._evidence.downstream, changed)))

    def _part(self, caller: str, callee: str) -> float:
        counts = self._counts[callee]
        return min(1, UNEVEN * counts[caller] / sum(counts.values())) if caller in counts else 1

    def _callees(self, service: str, nodes: Nodes) -> Iterator[str]:
        """Looks through those that have no figures."""
        seen, waiting = {service}, [service]
        while waiting:
            for callee in self._evidence.calls.get(waiting.pop(), ()):
                if callee not in seen:
                    seen.add(callee)
                    if callee in nodes:
                        yield callee
                    else:
                        waiting.append(callee)

    def walk(self, root: str, nodes: Nodes) -> None:
        """Hands the symptom down from caller to callee."""
        if root not in nodes:
            return
        done: dict[str, None] = {}
        self._visit(root, nodes, [], done)
        top = nodes[root]
        # A symptom that is in doubt still orders the leads, but counts for less than a clear one.
        sure = 1 if top.changed else 0.6 if top.moved else 0.3
        shares = defaultdict(float, {root: 1.0})
        for service in reversed(done):
            node, share = nodes[service], shares[service]
            whole = sum(node.callees.values()) if node.explained_by else node.excess
            for callee, excess in node.callees.items():
                shares[callee] += share * excess / whole
            size = node.excess / top.excess if top.excess else 1
            node.share = max(node.share, sure * min(share, size, 1))

    def _visit(self, service: str, nodes: Nodes, path: list[str], done: dict[str, None]) -> None:
        node, symptom = nodes[service], nodes[path[0] if path else service]
        node.callees = {}
        for callee in sorted(self._callees(service, nodes), key=lambda one: -nodes[one].excess):
            below = nodes[callee]
            if callee in path:
                node.doubt = f"it and {callee} call each other, so either may be waiting for the other"
            elif below.disputed:
                node.doubt = f"its calls to {callee} fail, though {callee} counts no more failures"
            elif below.moved and not (symptom.changed and below.began_after(symptom)):
                if callee not in done:
                    self._visit(callee, nodes, [*path, service], done)
                if below.changed or below.explained_by:
                    node.callees[callee] = below.excess * self._part(service, callee)
        if node.callees and sum(node.callees.values()) >= MOST * node.excess:
            largest = max(node.callees, key=node.callees.__getitem__)
            node.explained_by = nodes[largest].explained_by or largest
        done[service] = None


def _shortfall(service: str, kind: str, nodes: Nodes, root: str | None) -> str | None:
    node = nodes[service]
    if root and root not in nodes:
        return f"{root} has too few request metrics to show that this reached it"
    if root and not nodes[root].changed:
        return f"{root} shows no {kind} beyond its usual spread"
    if root and node.began_after(nodes[root]):
        return f"it began after the {kind} in {root}"
    if node.explained_by:
        return f"{node.explained_by} accounts for it"
    if node.disputed:
        return "it goes on answering and counts no more failures, so the calls themselves may be wrong"
    whose = f"the {kind} in {root or 'its callers'}"
    if not node.share:
        return f"nothing shows that it adds to {whose}"
    if node.share < ENOUGH:
        return f"it accounts for only {max(node.share, 0.01):.0%} of {whose}"
    return node.doubt


def _explain_time_outs(kinds: Mapping[str, Nodes], root: str | None) -> None:
    """Requests that fail after a long wait for a slow callee are that callee's doing."""
    for service, slow in kinds[TIME].items():
        failing, cause = kinds[FAILURES].get(service), slow.explained_by
        if not (failing and cause and slow.changed) or _shortfall(cause, TIME, kinds[TIME], root):
            continue
        if slow.excess >= SHORTEST_TIME_OUT_MS * failing.excess and not slow.began_after(failing):
            failing.explained_by = failing.explained_by or cause


def _doubt_mild_slowness(kinds: Mapping[str, Nodes], root: str) -> None:
    """Failing takes time too. A slowdown that is too mild for time-outs is not the cause of failures."""
    slow, failing = kinds[TIME].get(root), kinds[FAILURES].get(root)
    if slow and failing and failing.changed and slow.excess < SHORTEST_TIME_OUT_MS * failing.excess:
        for node in kinds[TIME].values():
            node.doubt = node.doubt or f"it is too slight to account for the failures in {root}"


def _settle(finding: Finding, kind: str, nodes: Nodes, root: str | None) -> None:
    node = nodes[finding.service]
    finding.share = round(node.share, 3)
    finding.explained_by = finding.explained_by or node.explained_by
    finding.shortfall = finding.shortfall or _shortfall(finding.service, kind, nodes, root)


def _settle_by_effect(finding: Finding, kinds: Mapping[str, Nodes], root: str | None) -> None:
    """Load or a limit is a cause only as far as the service's own requests suffered, and no sooner."""
    service = finding.service
    known = {kind: nodes[service] for kind, nodes in kinds.items() if service in nodes}
    if not known and service == root:
        return
    if not (hurt := [kind for kind, node in known.items() if node.changed]):
        finding.share = 0
        finding.shortfall = (
            finding.shortfall or f"nothing shows that {service} is slower or fails more for it"
        )
        return
    kind = max(hurt, key=lambda one: (not _shortfall(service, one, kinds[one], root), known[one].share))
    _settle(finding, kind, kinds[kind], root)
    since, clear_at = _time(finding.row, "Since"), known[kind].clear_at
    if since and clear_at and since > clear_at + CLOCKS:
        finding.share = 0
        finding.shortfall = finding.shortfall or f"it began after the {kind} in {service}"


def _without_graph(evidence: Evidence, catalog: Catalog, survey: Survey, kinds: Mapping[str, Nodes]) -> None:
    """Any service that changed as early and about as much may be the cause, so none of them is verified."""
    root = evidence.service
    survey.notes.append(NO_GRAPH.format(root or "each service"))
    rivals: dict[str, set[str]] = defaultdict(set)
    for nodes in kinds.values():
        changed = {service: node for service, node in nodes.items() if node.changed}
        for service in changed.keys() & {root} if root else changed:
            own = changed[service]
            rivals[service] |= {
                name
                for name, node in changed.items()
                if name != service and node.excess >= MOST * own.excess and not node.began_after(own)
            }
    for finding in evidence.findings:
        if catalog.get(finding.query).promql and (names := sorted(rivals[finding.service])):
            doubt = (
                f"{shorten(', '.join(names), 120)} changed too, and no call graph shows which is the cause"
            )
            finding.shortfall = finding.shortfall or doubt
    lead = {"share": 0, "shortfall": f"no call graph shows whether {root} depends on it"}
    evidence.findings += [
        finding_of(query, row).model_copy(update=lead)
        for query, row in _rows(catalog, survey)
        if root and row["Service"] in rivals[root] and query.test.judge(row)
    ]
