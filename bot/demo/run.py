"""The demo: the production bot, with local parts plugged in at its edges."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import aiohttp
import structlog

from bot.demo.channel import LocalChannel
from bot.demo.channel.directory import DEMO_TENANT
from bot.demo.incident_story import incident_story
from bot.demo.invoices.story import invoice_story
from bot.demo.local import RefusedIdentities, kept_in, local_edges, local_settings
from bot.demo.on_call_story import on_call_story
from bot.demo.own_settings import OwnSettings
from bot.demo.own_tenant import tenant_of
from bot.demo.pagerduty import LocalPagerDuty
from bot.demo.receiver import Receiver
from bot.demo.risk_story import risk_story
from bot.demo.sign_in import ChosenUser
from bot.demo.story import Stage, Story
from bot.wiring import Bot, start_bot
from domain.clock import system_clock

log = structlog.get_logger()

STORIES: list[Callable[[Stage], Awaitable[Story]]] = [
    incident_story,
    on_call_story,
    invoice_story,
    risk_story,
]


@asynccontextmanager
async def start_demo(data: Path, changes: dict[str, Any], samples: bool) -> AsyncIterator[Bot]:
    data.mkdir(parents=True, exist_ok=True)
    restored = (data / "pawl.db").exists() and not (data / "channel.db").exists()
    async with AsyncExitStack() as stack:
        channel = LocalChannel(state_file=data / "channel.db", tenant=DEMO_TENANT)
        stack.push_async_callback(channel.close)
        await channel.start()
        resumed = restored or bool(channel.messages())
        stage = Stage(data, channel, await stack.enter_async_context(aiohttp.ClientSession()), stack)
        stories = [await story(stage) for story in STORIES]

        parts = [kept_in(data), *(story.settings for story in stories), changes]
        routes = channel.routes([scenario for story in stories for scenario in story.scenarios])
        edges = replace(
            local_edges(channel, system_clock, routes),
            takes_forced_verdicts=True,
            sign_in=ChosenUser(channel),
        )
        bot = await stack.enter_async_context(start_bot(local_settings(channel, *parts), edges))
        channel.bot_url = bot.url
        for id in channel.tenant.channels:
            await channel.install(id)

        opening = asyncio.create_task(_open(stories if samples and not resumed else []))
        stack.callback(opening.cancel)
        yield bot


@asynccontextmanager
async def start_own_demo(data: Path, own: OwnSettings, port: int) -> AsyncIterator[Bot]:
    """The bot with a user's settings, and no story."""
    if (data / "pawl.db").exists() and not (data / "channel.db").exists():
        # Its waiting jobs would run, and they name real channels.
        raise ValueError(f"{data} holds a store that no demo made. Give --data another folder.")
    async with AsyncExitStack() as stack:
        channel = LocalChannel(state_file=data / "channel.db", tenant=tenant_of(own.draft.settings))
        stack.push_async_callback(channel.close)
        await channel.start()
        receiver = await stack.enter_async_context(Receiver())
        pagerduty = await stack.enter_async_context(LocalPagerDuty())
        settings = own.at(data, port, channel.openid_url, receiver.settings, pagerduty.settings)
        edges = replace(
            local_edges(channel, system_clock, channel.routes()),
            identities=RefusedIdentities,
            sign_in=ChosenUser(channel),
        )
        bot = await stack.enter_async_context(start_bot(settings, edges))
        channel.bot_url = bot.url
        for id in channel.tenant.channels:
            await channel.install(id)
        yield bot


async def _open(stories: list[Story]) -> None:
    for outcome in await asyncio.gather(
        *(one.opening() for one in stories if one.opening), return_exceptions=True
    ):
        if isinstance(outcome, Exception):
            log.error("a sample event failed", exc_info=outcome)
