"""The parts of the risk pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass

from domain.pack import Pack
from pipelines.risk.acting import Acting
from pipelines.risk.executing import RiskActions
from pipelines.risk.intake import Intake
from store.jobs import JobHandler


@dataclass(frozen=True)
class Risks:
    packs: Mapping[str, Pack]
    intake: Intake
    acting: Acting
    actions: RiskActions
    jobs: list[JobHandler]
