"""A workflow's standing: the ratchet of each proposer, its kill switch and its totals."""

from domain.base import Value
from domain.familiarity import Status
from domain.people import Person
from domain.ratchet import Ratchet
from domain.record import PERSON, Record, fields

ALL = "all"
"""The name of the kill switch for everything."""
ACTOR = "actor"
"""The proposer that is the workflow's actor model."""
AGENTS_A_TOKEN = 10


def caller_proposer(token: str, agent: str | None = None, version: str | None = None) -> str:
    """Names a caller's agent, as in `caller:billing/booker@2.1`."""
    return f"caller:{token}" + (f"/{agent}" if agent else "") + (f"@{version}" if version else "")


def proposer_label(proposer: str) -> str:
    return "The actor model" if proposer == ACTOR else f"The agent {proposer.removeprefix('caller:')}"


class Proposer(Value):
    """What the actor model, or one agent of one caller, has earned in a workflow."""

    token: str | None = None
    ratchet: Ratchet = Ratchet()
    runs: int = 0
    audits: int = 0
    failed_audits: int = 0
    shapes: Status | None = None
    """How its audits of the unfamiliar stand, if they are on."""


class Workflow(Record):
    kind = "workflow"
    audited = True
    expires = False
    decisions_in = fields("kill_switch kill_reason", killed_by=PERSON)

    kill_switch: bool = False
    killed_by: Person | None = None
    kill_reason: str = ""
    actor: str | None = None
    """A fingerprint of the model, prompt and settings under which the actor earned its step."""
    caller_settings: str | None = None
    """A fingerprint of the settings under which the callers' agents earned theirs."""
    ratchet: Ratchet = Ratchet()
    """A copy of the actor's ratchet. Without an actor model, of the proposer that ran last."""
    proposers: dict[str, Proposer] = {}
    """The one that ran last comes last."""
    runs: int = 0
    audits: int = 0
    failed_audits: int = 0
    agreements: int = 0
    disagreements: int = 0
    """How often a person who saw an audited run judged it as the auditor had, and how often not."""

    @property
    def agreement(self) -> float | None:
        reviews = self.agreements + self.disagreements
        return self.agreements / reviews if reviews else None

    def ratchet_of(self, proposer: str) -> Ratchet:
        """A proposer that is not known is gated."""
        return self.proposers.get(proposer, Proposer()).ratchet

    def fingerprint_of(self, proposer: str) -> str | None:
        return self.actor if proposer == ACTOR else self.caller_settings

    def admit(self, proposer: str, token: str | None) -> list[str]:
        """Makes this the proposer that ran last. Returns its token's idlest agents, dropped to make room."""
        self.proposers[proposer] = self.proposers.pop(proposer, Proposer())
        self.proposers[proposer].token = token
        dropped = [name for name, one in self.proposers.items() if one.token == token][:-AGENTS_A_TOKEN]
        for name in dropped:
            del self.proposers[name]
        return dropped
