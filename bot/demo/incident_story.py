"""The shop breaks, Azure Monitor fires, and the pipeline has to find out why."""

import asyncio
import json
import subprocess
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

import structlog

from bot.demo.channel import Scenario
from bot.demo.container_apps import ContainerApps
from bot.demo.episodes import DEEP_EXCEPTIONS, EARLIER, EDITS, FALSE_ALARM, SLOW_AGAIN, SLOW_CHECKOUT, Episode
from bot.demo.shop import (
    write_deployments,
    write_repository,
    write_telemetry,
)
from bot.demo.shop.history import Shas
from bot.demo.shop.topology import SERVICES
from bot.demo.story import Stage, Story
from bot.demo.trading import ARRIVAL_MS, Trading
from bot.settings import merged
from domain.clock import system_clock

NO_GIT = "The shop has no deployments, since git is missing or failed. No commit can be named."
LONGEST_INVESTIGATION = 60

log = structlog.get_logger()


class Shop:
    def __init__(self, stage: Stage, apps: ContainerApps | None = None) -> None:
        self._stage = stage
        self.folder = stage.data / "telemetry"
        self._repository, self._deployments = stage.data / "shop", stage.data / "deployments.json"
        self.trading = Trading(self.folder, stage.data / "trading.json", apps or ContainerApps())
        self._shas: Shas = {}
        self._firing_file = stage.data / "firing.json"
        self._turn = asyncio.Lock()
        self._last: str | None = None

    async def open(self) -> dict[str, Any]:
        """Returns the settings for its repository."""
        before = system_clock() - timedelta(minutes=EARLIER[0].minutes_ago)
        try:
            self._shas = await asyncio.to_thread(write_repository, self._repository, EDITS, before)
        except (OSError, subprocess.CalledProcessError) as error:
            log.warning(NO_GIT, error=str(error))
        if not self.folder.exists() or (self._shas and not self._deployments.exists()):
            await self._simulate(SLOW_CHECKOUT)
        if not self._shas:
            return {}
        services = {name: {"path": service.folder} for name, service in SERVICES.items()}
        files = {"folder": self._repository, "deployments": self._deployments}
        return {"shop": {"host": "local", "services": services, "allow_revert": True, **files}}

    async def fire(self, episode: Episode) -> str:
        async with self._turn:
            await self.until_investigated()
            alert = await self._simulate(episode)
            if not self._shas:
                alert["data"]["essentials"]["description"] += f" {NO_GIT}"
            self._set_firing([*self._firing(), alert])
            status, reply = await self._stage.call("/v1/alerts/azure-monitor", alert)
            if status != 202:
                return f"Pawl answered {status}: {reply['detail']}."
            self._last = next(iter(reply["incidents"]), None)
        return f"Azure Monitor's alert is in {self._last or 'no incident'}."

    async def recover(self) -> str:
        firing = self._firing()
        for alert in firing:
            resolved = {"monitorCondition": "Resolved", "resolvedDateTime": system_clock().isoformat()}
            status, reply = await self._stage.call(
                "/v1/alerts/azure-monitor", merged(alert, {"data": {"essentials": resolved}})
            )
            if status != 202:
                return f"Pawl answered {status}: {reply['detail']}."
            self._set_firing([other for other in self._firing() if other != alert])
        return "Azure Monitor sent Resolved." if firing else "The shop has no alert firing."

    def _firing(self) -> list[dict[str, Any]]:
        """Kept in the demo's folder, as Azure Monitor would remember them over a restart of Pawl."""
        return list(json.loads(self._firing_file.read_bytes())) if self._firing_file.exists() else []

    def _set_firing(self, alerts: list[dict[str, Any]]) -> None:
        self._firing_file.write_text(json.dumps(alerts))

    async def _simulate(self, episode: Episode) -> dict[str, Any]:
        now = system_clock()
        releases = episode.releases(now)
        if self._shas:
            await asyncio.to_thread(write_deployments, self._deployments, releases, self._shas)
        await self.trading.begin(episode, now)
        write = partial(write_telemetry, releases=releases, alerting=episode.alerting, arrival_ms=ARRIVAL_MS)
        return await asyncio.to_thread(write, self.folder, now, episode.fault)

    async def until_investigated(self) -> None:
        """Each episode replaces the shop's last hour, which the one before may still be reading."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_INVESTIGATION):
                while self._last:
                    _, incident = await self._stage.call(f"/v1/incidents/{self._last}")
                    if (incident.get("investigation") or {}).get("stage") in ("done", "failed", None):
                        return
                    await asyncio.sleep(0.2)


def _runbooks(apps: ContainerApps) -> dict[str, Any]:
    """Autonomy comes far sooner here than by default, so that it can be seen."""
    shared = {"services": list(SERVICES), "environments": ["none"], "class": "reversible"}
    return {
        "roll-back": shared
        | {
            "answers": ["deployment"],
            "container_app": apps.settings | {"do": "roll-back"},
            "autonomy": {"after_runs": 1, "veto_minutes": 0.5, "cool_down_minutes": 0},
        },
        "restart": shared | {"answers": ["*"], "container_app": apps.settings | {"do": "restart"}},
    }


async def incident_story(stage: Stage) -> Story:
    apps = await stage.stack.enter_async_context(ContainerApps())
    shop = Shop(stage, apps)
    stage.stack.callback(asyncio.create_task(shop.trading.keep_going()).cancel)
    episodes = [
        ("slow-checkout", "Slow the checkout", "A commit moves a call inside a loop.", SLOW_CHECKOUT),
        ("slow-again", "Slow it again", "A roll-back that has worked acts unless stopped.", SLOW_AGAIN),
        ("exceptions", "Break a deep service", "A commit two hops down starts to throw.", DEEP_EXCEPTIONS),
        ("false-alarm", "Raise a false alarm", "An alert fires on a healthy shop.", FALSE_ALARM),
    ]
    return Story(
        settings={
            "telemetry": {"folder": shop.folder},
            "investigation": {"namespaces": ["Shop"]},
            "repositories": await shop.open(),
            "runbooks": _runbooks(apps),
            "mitigations": {"settle_minutes": 0, "watch_minutes": 0.75},
        },
        scenarios=[
            *(Scenario(name, label, text, partial(shop.fire, one)) for name, label, text, one in episodes),
            Scenario("recover", "Resolve the alerts", "Azure Monitor sends Resolved.", shop.recover),
        ],
        opening=partial(shop.fire, SLOW_CHECKOUT),
    )
