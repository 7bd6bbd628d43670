"""Tries what the settings name, as the bot would. Only `round_trip` posts a card or starts a job."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp

from bot.doctor.access import access_checks
from bot.doctor.check import Bench, Finding, secrets_in
from bot.doctor.installation import installation_checks
from bot.doctor.models import model_checks
from bot.doctor.offline import file_checks, unset_findings
from bot.doctor.on_call import group_checks, rotation_checks
from bot.doctor.routes import channel_id_findings, route_findings
from bot.doctor.runbooks import runbook_checks
from bot.doctor.sources import source_checks
from bot.doctor.storage import storage_findings
from bot.doctor.teams import teams_checks
from bot.doctor.webhooks import webhook_checks
from bot.draft_settings import check_draft
from bot.settings import BadSettings, Settings, load_settings, read_settings
from bot.wiring import Edges

__all__ = ["Finding", "diagnose", "diagnose_offline", "examine"]

CHECKS = (
    installation_checks,
    teams_checks,
    access_checks,
    rotation_checks,
    group_checks,
    source_checks,
    model_checks,
    webhook_checks,
    runbook_checks,
)
VALID = Finding("settings", "ok", "They are valid.")


async def diagnose(config: Path | None, edges: Edges | None = None, seconds: float = 60) -> list[Finding]:
    try:
        settings = load_settings(config)
    except BadSettings as error:
        return _invalid(error)
    return [VALID, *await examine(settings, edges, seconds)]


async def diagnose_offline(config: Path | None, seconds: float = 60) -> list[Finding]:
    """Reads only local files, and opens no store."""
    try:
        draft = check_draft(read_settings(config))
    except BadSettings as error:
        return _invalid(error)
    settings = draft.settings
    async with _bench(settings, Edges(), seconds) as bench:
        checks = [
            *access_checks(bench, draft),
            *rotation_checks(bench, offline=True),
            *file_checks(bench),
            *installation_checks(bench, offline=True),
        ]
        checked = await asyncio.gather(*map(bench.run, checks))
    return [
        VALID,
        *unset_findings(draft),
        *route_findings(settings),
        *channel_id_findings(settings),
        *checked,
    ]


async def examine(settings: Settings, edges: Edges | None = None, seconds: float = 60) -> list[Finding]:
    """Each check gets `seconds`, and they run side by side."""
    async with _bench(settings, edges or Edges(), seconds) as bench:
        stored, others = await asyncio.gather(
            storage_findings(bench),
            asyncio.gather(*(bench.run(check) for checks in CHECKS for check in checks(bench))),
        )
    return [*stored, *route_findings(settings), *others]


@asynccontextmanager
async def _bench(settings: Settings, edges: Edges, seconds: float) -> AsyncIterator[Bench]:
    async with AsyncExitStack() as stack:
        identities = edges.identities(stack)
        session = await stack.enter_async_context(aiohttp.ClientSession())
        yield Bench(settings, edges, stack, identities, session, seconds, list(secrets_in(settings)))


def _invalid(error: BadSettings) -> list[Finding]:
    fix = "Correct it in the settings file or its PAWL_ variable; see docs/settings.md."
    return [Finding("settings", "fail", fault, fix) for fault in str(error).splitlines()]
