"""Keeps the shop's traffic coming after an alert, from whichever revisions its container apps serve."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from bot.demo.container_apps import ContainerApps
from bot.demo.episodes import EPISODES, Episode
from bot.demo.shop import Fault, Release
from bot.demo.shop.telemetry import write_later_telemetry
from bot.demo.shop.topology import SERVICES
from domain.base import Value
from domain.clock import system_clock

ARRIVAL_MS = 1750
AHEAD = timedelta(minutes=6)
"""Traffic is written before its time. No query reads past the present."""
CLOSES_AFTER = timedelta(hours=3)


class Day(Value):
    """The episode in play. It is kept in the demo's folder."""

    episode: int
    alerted_at: datetime
    moves: list[tuple[str, str, datetime]] = []
    """A service, the version that took its traffic, and when."""
    apps: dict[str, Any] = {}


class Trading:
    def __init__(self, telemetry: Path, file: Path, apps: ContainerApps) -> None:
        self._telemetry, self._file, self._apps = telemetry, file, apps
        self._day = Day.model_validate_json(file.read_bytes()) if file.exists() else None
        self._turn = asyncio.Lock()
        apps.apps, apps.on_move = self._day.apps if self._day else {}, self._moved

    async def begin(self, episode: Episode, now: datetime) -> None:
        """Deploys what the episode ships. Any other app stays as it is."""
        releases = episode.releases(now)
        shipped = {one.service for one in releases[-len(episode.shipments) :]}
        for name in shipped | (SERVICES.keys() - self._apps.apps.keys()):
            later = [(one.version, one.at) for one in releases if one.service == name]
            self._apps.deploy(name, [(SERVICES[name].version, now - timedelta(days=9)), *later])
        self._day = Day(episode=EPISODES.index(episode), alerted_at=now)
        await self._write()

    async def keep_going(self) -> None:
        while True:
            await self._write()
            await asyncio.sleep(AHEAD.total_seconds() - 60)

    async def _moved(self, service: str) -> None:
        if self._day:
            self._day.moves.append((service, self._apps.serving(service), system_clock()))
        await self._write()

    async def _write(self) -> None:
        async with self._turn:
            if (day := self._day) is None:
                return
            day.apps = self._apps.apps
            self._file.write_text(day.model_dump_json())
            episode = EPISODES[day.episode]
            await asyncio.to_thread(
                write_later_telemetry,
                self._telemetry,
                day.alerted_at,
                min(system_clock() + AHEAD, day.alerted_at + CLOSES_AFTER),
                _fault(episode, day),
                releases=[*episode.releases(day.alerted_at), *(Release(*move) for move in day.moves)],
                arrival_ms=ARRIVAL_MS,
            )


def _fault(episode: Episode, day: Day) -> Fault | None:
    """It lasts while the version that brought it has the traffic."""
    if episode.fault is None:
        return None
    turns: list[datetime] = []
    for service, version, at in day.moves:
        if service == episode.fault.service and (version == episode.shipments[0].version) == len(turns) % 2:
            turns.append(at)
    return replace(episode.fault, turns=tuple(turns))
