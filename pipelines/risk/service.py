"""The parts of the risk pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass

from domain.pack import Pack
from pipelines.risk.acting import Acting
from pipelines.risk.assessing import Assessing
from pipelines.risk.executing import RiskActions
from pipelines.risk.export import Export
from pipelines.risk.history import Histories
from pipelines.risk.intake import Intake


@dataclass(frozen=True)
class Risks:
    packs: Mapping[str, Pack]
    intake: Intake
    acting: Acting
    actions: RiskActions
    assessing: Assessing
    histories: Histories
    export: Export | None
