"""What can go wrong in the shop, and what was released when."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from bot.demo.shop.topology import SERVICES, Call, Leaf, Method, Step


class FaultKind(StrEnum):
    LOOP = "loop"
    """A call that covered the whole cart is made once for each line."""
    EXCEPTION = "exception"
    CPU = "cpu"
    NETWORK = "network"
    """Calls to the service are slow on the wire."""
    SLOW_DEPENDENCY = "slow-dependency"
    SLOW_CODE = "slow-code"
    """One method does far more work."""
    OUTAGE = "outage"
    """A database or an outside API fails many calls."""


_USUAL_SERVICE = {
    FaultKind.LOOP: "checkout",
    FaultKind.EXCEPTION: "catalog",
    FaultKind.CPU: "pricing",
    FaultKind.NETWORK: "inventory",
    FaultKind.SLOW_DEPENDENCY: "payments",
    FaultKind.SLOW_CODE: "pricing",
    FaultKind.OUTAGE: "payments",
}


@dataclass(frozen=True)
class Fault:
    kind: FaultKind = FaultKind.LOOP
    service: str = ""
    """Left empty, the kind's usual service."""
    start: datetime | None = None
    """Left empty, ten minutes before the telemetry ends."""
    turns: tuple[datetime, ...] = ()
    """When it ends, comes back, ends again, and so on."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", FaultKind(self.kind))
        object.__setattr__(self, "service", self.service or _USUAL_SERVICE[self.kind])
        if self.service not in SERVICES:
            raise ValueError(f"The shop has no service {self.service}; it has {', '.join(SERVICES)}")
        if not self.sites():
            raise ValueError(f"A {self.kind} fault cannot happen in {self.service}")

    def sites(self) -> list[Step]:
        """The steps whose behaviour changes."""
        service = SERVICES[self.service]
        steps = service.steps()
        methods = [step for step in steps if isinstance(step, Method)]
        calls = [step for step in steps if isinstance(step, Call)]
        leaves = [step for step in steps if isinstance(step, Leaf)]
        match self.kind:
            case FaultKind.LOOP:
                return [*(call for call in calls if call.batched)] or [*(x for x in leaves if x.batched)]
            case FaultKind.EXCEPTION | FaultKind.SLOW_CODE:
                return [next((m for m in methods if m not in service.routes.values()), methods[-1])]
            case FaultKind.CPU:
                return [*methods]
            case FaultKind.NETWORK:
                everywhere = (step for caller in SERVICES.values() for step in caller.steps())
                return [
                    step for step in everywhere if isinstance(step, Call) and step.service == self.service
                ]
            case FaultKind.SLOW_DEPENDENCY | FaultKind.OUTAGE:
                return [*(leaf for leaf in leaves if leaf.type == "HTTP")] or [*leaves]

    def edits(self) -> list["Edit"]:
        """The commits that bring it about. A fault that is not in the code has none."""
        if not (kind := _CAUSED_BY.get(self.kind)):
            return []
        sites, methods = self.sites(), SERVICES[self.service].methods()
        return [Edit(self.service, kind, m.name) for m in methods if _holds(m, sites, kind)]


class EditKind(StrEnum):
    """The value is the commit's subject."""

    LOOP = "Handle each cart line on its own"
    LOOKUP = "Simplify the region lookup"
    SCAN = "Offer delivery from nearby regions"
    TAG = "Record the cart's size on the span"
    README = "List the routes"
    PACKAGES = "Update the telemetry package"
    REPORT = "Add a daily report"


_CAUSED_BY = {
    FaultKind.LOOP: EditKind.LOOP,
    FaultKind.EXCEPTION: EditKind.LOOKUP,
    FaultKind.SLOW_CODE: EditKind.SCAN,
}


def _holds(method: Method, sites: list[Step], kind: EditKind) -> bool:
    return any(step in sites for step in method.steps) if kind is EditKind.LOOP else method in sites


@dataclass(frozen=True)
class Edit:
    """One commit."""

    service: str
    kind: EditKind
    method: str = ""
    message: str = ""
    """Left empty, the kind's usual subject."""

    @property
    def subject(self) -> str:
        return self.message or f"{self.service}: {self.kind}"


@dataclass(frozen=True)
class Release:
    """From `at`, the service reports this version and runs these edits, on top of earlier releases'."""

    service: str
    version: str
    at: datetime
    edits: tuple[Edit, ...] = ()
