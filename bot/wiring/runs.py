"""Builds audited runs."""

from random import Random

from bot.wiring.core import Core
from handlers.api.resources import scope_of
from handlers.api.tokens import Caller
from pipelines.audit.agents import Agents
from pipelines.audit.autonomy import Autonomy
from pipelines.audit.runs import Runs


def wire_runs(core: Core, random: Random) -> Runs:
    workflows = core.settings.workflows
    agents = {
        name: Agents(
            one, core.model(one.actor), core.model(one.auditor), core.prompts, _only_token(core, name)
        )
        for name, one in workflows.items()
    }
    autonomy = Autonomy(core.records, core.switches, agents)
    return Runs(
        core.records,
        autonomy,
        core.approvals,
        core.switches,
        core.settings.policies(),
        core.webhooks,
        random,
        core.roles,
        {name: one.actions for name, one in [(None, core.settings.approvals), *workflows.items()]},
    )


def _only_token(core: Core, workflow: str) -> str | None:
    tokens = core.settings.tokens.items()
    names = [name for name, token in tokens if Caller(name, token.scopes).may(scope_of(workflow))]
    return names[0] if len(names) == 1 else None
