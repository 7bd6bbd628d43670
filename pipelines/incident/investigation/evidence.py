"""What an investigation knows: who calls whom, and what changed against the baseline."""

from datetime import datetime

from clients.telemetry.base import Language, Row
from domain.base import Value
from domain.deployment import Deployment
from pipelines.incident.investigation.names import Spellings
from pipelines.incident.investigation.onset import Onset, Timing
from pipelines.incident.investigation.window import Window

SERVICES, TRACES, EXCEPTIONS = "latency", "worst-traces", "exceptions"


class Link(Value):
    """A method that a finding points at and that a recent commit changed."""

    deployment: str
    commit: str
    method: str
    path: str
    source: str
    diff: str
    how: str
    """What ties the method to the finding, as a clause that follows its name."""
    strength: int
    throws: bool = False
    """Whether the commit wrote the very line that throws."""


class Finding(Value):
    """One row of a survey query that its test could judge."""

    query: str
    service: str
    abnormal: bool
    claim: str
    figures: str
    row: Row
    weak: bool = False
    """Short of abnormal, but too much to call normal."""
    explained: bool = False
    """Whether it is a symptom of another service's finding."""
    explained_by: str | None = None
    """The service, node or namespace whose trouble accounts for this."""
    shortfall: str | None = None
    """Why this change, though real, is no more than a lead: a clause, with no stop."""
    share: float | None = None
    """How much of the symptom it accounts for by itself, from 0 to 1, if that can be told."""
    starts_here: bool = False
    """Whether the traces show that its failures do not come from anything that it calls."""
    period: dict[str, str] = {}
    """The query's times, if the figures are of a part of the window."""
    external: bool = False
    timing: Timing | None = None
    links: list[Link] = []

    @property
    def onset(self) -> Onset | None:
        return self.timing.onset if self.timing else None

    @property
    def line(self) -> str:
        """As it stands in the bundle."""
        opening = self.claim if self.abnormal or self.weak else f"{self.service}, little change"
        return f"{opening}: {self.figures}"


class Evidence(Value):
    """What `Investigation.bundle` refers to."""

    window: Window
    service: str | None = None
    """Where the search started, as the telemetry spells it."""
    asked: str | None = None
    """The service that the alert or a person named, even if no source knows it."""
    languages: list[Language] = ["kql"]
    """Those of the sources that answered."""
    spellings: Spellings = {}
    services: list[str] = []
    symptom: Timing | None = None
    """What the alerting service felt, and since when."""
    calls: dict[str, list[str]] = {}
    findings: list[Finding] = []
    """The abnormal and weak ones in reach, and the starting service's normal ones."""
    compared: bool = False
    """Whether anything had enough data in both periods."""
    latest: datetime | None = None
    """The time of the newest request in the period."""
    deployments: dict[str, list[Deployment]] = {}
    """For the starting service and each suspect, newest first."""
    first_seen: dict[str, dict[str, datetime]] = {}
    """When each service first reported each new version."""
    text: str = ""
    """The bundle: all that a model is shown."""
    dropped: dict[str, int] = {}
    """How many items each section of the bundle lost to the budget."""

    def downstream(self, service: str) -> set[str]:
        """The services that it calls, any number of hops away."""
        reached: set[str] = set()
        waiting = [service]
        while waiting:
            new = set(self.calls.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        return reached - {service}

    def scope(self) -> set[str]:
        return {self.service} | self.downstream(self.service) if self.service else set(self.services)
