"""Builds the risk pipeline."""

from bot.wiring.core import Core
from clients.eventhouse import Eventhouse, EventhouseError
from domain.approval import ApprovalPolicy
from domain.pack import Pack
from domain.roles import Roles
from pipelines.approvals.settings import unstaffed
from pipelines.risk.acting import Acting
from pipelines.risk.adviser import Adviser
from pipelines.risk.assessing import Assessing
from pipelines.risk.executing import RiskActions
from pipelines.risk.export import Export
from pipelines.risk.history import Histories
from pipelines.risk.intake import Intake
from pipelines.risk.packs import BadPack, load_pack
from pipelines.risk.service import Risks
from pipelines.risk.settings import PackSettings


def wire_risks(core: Core) -> Risks:
    settings, records = core.settings.risks, core.records
    packs = {name: staffed_pack(name, one, core.roles) for name, one in settings.packs.items()}
    targets = {name: one.action_webhook for name, one in settings.packs.items()}
    model = core.model(settings.model)
    export = _export(core)
    histories = Histories(records, export)
    intake = Intake(records, packs, core.roles, core.approvals, exported=export is not None)
    assessing = Assessing(records, packs, Adviser(model, core.prompts) if model else None, histories)
    acting = Acting(records, packs, core.approvals, core.switches, targets)
    return Risks(
        packs, intake, acting, RiskActions(packs, core.webhooks, targets), assessing, histories, export
    )


def _export(core: Core) -> Export | None:
    if (settings := core.settings.risks.eventhouse) is None:
        return None
    try:
        eventhouse = Eventhouse(settings, core.identities.of(settings.client_id))
    except EventhouseError as error:
        raise ValueError(f"risks.eventhouse: {error}") from error
    core.stack.push_async_callback(eventhouse.close)
    return Export(eventhouse, core.records.clock)


def staffed_pack(name: str, settings: PackSettings, roles: Roles) -> Pack:
    """Raises a ValueError that names the key if the pack is invalid, or nobody could approve an action."""
    try:
        pack = load_pack(name, settings.folder)
    except BadPack as error:
        raise ValueError(f"risks.packs.{name}: {error}") from error
    for action, listed in pack.actions.items():
        if who := listed.approver:
            for fault in unstaffed(ApprovalPolicy(role=who.role, quorum=who.quorum), roles):
                raise ValueError(f"risks.packs.{name}: actions.{action}.approver: {fault}")
    return pack
