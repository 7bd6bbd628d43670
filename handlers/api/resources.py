"""The kinds of record that the API lists and reads, and how each is shown."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, get_args

from domain import approval, incident, run
from domain.approval import Approval
from domain.incident import Incident
from domain.kept_alert import KeptAlert, KeptState
from domain.replies.approvals import ApprovalReply
from domain.replies.base import Advised, RecordReply
from domain.replies.incidents import IncidentReply, KeptAlertReply
from domain.replies.risks import RiskReply
from domain.replies.runs import RunReply
from domain.risk import Risk
from domain.run import Run
from handlers.services import Services
from pipelines.incident.investigation.journal import with_whole_queries
from pipelines.incident.passes import IncidentJournal
from store.change import R


@dataclass(frozen=True)
class Resource(Generic[R]):
    kind: type[R]
    reply: type[RecordReply]
    show: Callable[[Services, R], Awaitable[RecordReply]]
    states: Sequence[str]
    filters: Sequence[str] = ()
    """Besides `state` and `since`. Each is the start of a search term."""
    own_scope: Callable[[R], str] | None = None
    """Lets the token that could make a record read it too."""
    whole: Callable[[Services, R], Awaitable[R]] | None = None
    """Adds what is stored apart, and is too large for a list."""

    @property
    def can_wait(self) -> bool:
        return issubclass(self.reply, Advised)


def scope_of(workflow: str | None) -> str:
    return f"workflows:{workflow}" if workflow else "workflows"


async def _approval(pawl: Services, one: Approval) -> ApprovalReply:
    held = one.execution == "done" and await pawl.switches.is_on(one.workflow)
    return ApprovalReply.of(one, pawl.records.clock(), held)


async def _run(pawl: Services, one: Run) -> RunReply:
    held = one.audit_only and one.outcome == "executed" and await pawl.switches.is_on(one.workflow)
    return RunReply.of(one, pawl.records.clock(), held)


async def _incident(pawl: Services, one: Incident) -> IncidentReply:
    return IncidentReply.of(await pawl.records.whole(one))


async def _with_queries(pawl: Services, one: Incident) -> Incident:
    one = await pawl.records.whole(one)
    if one.investigation:
        one.investigation = await with_whole_queries(one.investigation, IncidentJournal(pawl.records, one.id))
    return one


async def _risk(pawl: Services, one: Risk) -> RiskReply:
    return RiskReply.of(one)


async def _kept_alert(pawl: Services, one: KeptAlert) -> KeptAlertReply:
    return KeptAlertReply.copied(one)


INCIDENTS = Resource(
    Incident,
    IncidentReply,
    _incident,
    get_args(incident.State),
    ("service", "environment"),
    whole=_with_queries,
)
APPROVALS = Resource(
    Approval,
    ApprovalReply,
    _approval,
    get_args(approval.State),
    ("workflow", "incident"),
    lambda one: scope_of(one.workflow),
)
RUN_STATES = [state for states in get_args(run.State) for state in get_args(states)]
RUNS = Resource(Run, RunReply, _run, RUN_STATES, ("workflow",), lambda one: scope_of(one.workflow))
RISKS = Resource(Risk, RiskReply, _risk, ("open", "cleared"), ("pack",), lambda one: f"risks:{one.pack}")
KEPT_ALERTS = Resource(KeptAlert, KeptAlertReply, _kept_alert, get_args(KeptState))
