"""What people's labels establish about an incident."""

from collections.abc import Collection, Sequence

from pydantic import BaseModel, Field

from domain.label import Label
from pipelines.incident.investigation.catalog import match_service


class Truth(BaseModel):
    service: str | None = None
    """The service at fault, if that is known and undisputed."""
    wrong: list[str] = []
    """Services that were blamed and marked wrong."""
    causes: list[str] = []
    """Causes that people confirmed or wrote down. They are for the reader, and are not scored."""
    conflict: str | None = None
    """How the labels disagree. Such a case has neither a right answer nor a wrong one."""
    fault_type: str | None = Field(None, exclude_if=lambda kind: kind is None)
    """With no service, `none` says that nothing was wrong."""

    @property
    def healthy(self) -> bool:
        return self.service is None and self.fault_type == "none"

    def is_right(self, service: str) -> bool:
        return not self.conflict and self.service is not None and _same(service, self.service)

    def is_wrong(self, service: str) -> bool:
        if self.conflict:
            return False
        if self.service is not None or self.healthy:
            return not self.is_right(service)
        return any(_same(service, wrong) for wrong in self.wrong)


def _same(one: str, other: str) -> bool:
    return one.strip().casefold() == other.strip().casefold()


def truth_of(labels: Sequence[Label], services: Collection[str]) -> Truth:
    """From the labels of every pass. `services` gives the telemetry's spelling of a typed name."""
    confirmed = [label for label in labels if label.judgement == "right"]
    denied = [label for label in labels if label.judgement == "wrong"]

    def spelt(names: list[str]) -> list[str]:
        known = sorted(match_service(name, services) or name.strip() for name in names if name.strip())
        return sorted({name.casefold(): name for name in known}.values())

    right = spelt([label.service for label in confirmed] + [label.actual_service for label in labels])
    causes = sorted(({label.cause for label in confirmed} | {label.actual_cause for label in labels}) - {""})
    if len(right) > 1:
        return Truth(causes=causes, conflict=f"The labels name different services: {', '.join(right)}.")
    if any(_same_claim(one, other) for one in confirmed for other in denied):
        return Truth(causes=causes, conflict="One hypothesis was marked both right and wrong.")
    service = right[0] if right else None
    # A hypothesis can be wrong about the cause and still name the right service.
    wrong = [name for name in spelt([label.service for label in denied]) if not _same(name, service or "")]
    return Truth(service=service, wrong=wrong, causes=causes)


def _same_claim(one: Label, other: Label) -> bool:
    if (one.investigation, one.hypothesis) == (other.investigation, other.hypothesis):
        return True
    return _same(one.service, other.service) and one.cause == other.cause
