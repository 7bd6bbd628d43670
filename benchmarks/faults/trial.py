"""One run of the fault test: load, kills and faults; then calm; then the checks."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from benchmarks.faults.properties import PROPERTIES, Aftermath
from benchmarks.faults.replica import Running
from benchmarks.faults.senders import APPROVERS, Senders
from benchmarks.faults.weather import TIMEOUT_SECONDS
from benchmarks.faults.world import SERVICES, World, open_world
from bot.demo.channel.content import Json, button
from domain.run import Run
from tests.support.kubernetes import ApiServer

SENDERS = 16
AIM_SECONDS = 0.7


@dataclass(frozen=True)
class Plan:
    inputs: int
    kills: int
    seconds: float
    """The inputs are spread over at least this long."""
    seed: int = 1
    mix: dict[str, int] = field(
        default_factory=lambda: {"alert": 40, "run": 20, "cancel": 15, "risk": 5, "click": 20}
    )
    services: int = len(SERVICES)
    faults: bool = True
    patience: float = 300
    """How long the bots may take to finish, once the faults have ended."""


@dataclass(frozen=True)
class Result:
    after: Aftermath
    killed: list[Running]
    """What each process was running when it died."""
    inflicted: Counter[tuple[str, str]]
    over_limit: int
    """429s that the channel sent because a rate limit was passed, rather than as a fault."""
    load_seconds: float
    settle_seconds: float

    @property
    def kills(self) -> int:
        return len(self.killed)

    @property
    def violations(self) -> dict[str, list[str]]:
        return {name: found for name, check in PROPERTIES.items() if (found := list(check(self.after)))}


async def run_trial(
    plan: Plan,
    folder: Path,
    azurite: str | None,
    version_check: bool = True,
    kubernetes: ApiServer | None = None,
) -> Result:
    """A mix with `mitigate` needs `kubernetes`."""
    async with open_world(folder, azurite, plan.seed, version_check, kubernetes=kubernetes) as world:
        senders, began = Senders(world, plan.services), time.monotonic()
        async with asyncio.timeout(plan.seconds * 5 + plan.patience):
            killed = await _storm(plan, world, senders)
        calmed = time.monotonic()
        with suppress(TimeoutError):  # whatever is left is reported as unfinished
            async with asyncio.timeout(plan.patience):
                await _settle(world, senders)
                await _record_outcomes(world, senders)
        settled = time.monotonic()
        after = await aftermath(world, senders)
        over_limit = world.teams.throttled - world.weather.inflicted["teams", "throttled"]
        return Result(after, killed, world.weather.inflicted, over_limit, calmed - began, settled - calmed)


async def aftermath(world: World, senders: Senders) -> Aftermath:
    unfinished, rows, webhook = await world.unfinished(), await world.rows(), world.webhook
    messages, writes = world.teams.messages(), world.cluster.writes if world.cluster else []
    return Aftermath(rows, unfinished, messages, senders.receipts, webhook.heard, webhook.done, writes)


async def _storm(plan: Plan, world: World, senders: Senders) -> list[Running]:
    dice, began = Random(plan.seed), time.monotonic()
    kinds = dice.choices(list(plan.mix), list(plan.mix.values()), k=plan.inputs)
    inputs, sent = iter(enumerate(kinds)), 0
    killed: list[Running] = []

    async def send() -> None:
        nonlocal sent
        for number, kind in inputs:
            await asyncio.sleep(began + plan.seconds * number / plan.inputs - time.monotonic())
            sent += 1
            await senders.send(kind, f"{plan.seed}-{number}")

    async def kill() -> None:
        for number in range(plan.kills):
            mark = plan.inputs * (number + dice.uniform(0.3, 1)) / plan.kills
            while sent < mark:
                await asyncio.sleep(0.01)
            await asyncio.sleep(dice.uniform(0, 0.1))
            victim = dice.choice(world.replicas)
            await _aim(victim.running, at_action=dice.random() < 0.4)
            if not await victim.kill():
                raise RuntimeError(f"a bot ended by itself: see {victim.log}")
            killed.append(victim.running)
            await victim.start()

    world.weather.calm = not plan.faults
    async with asyncio.TaskGroup() as group:
        if isinstance(world.store, Path):
            group.create_task(world.weather.lock_sqlite(world.store))
        await asyncio.wait([group.create_task(work()) for work in (kill, *[send] * SENDERS)])
        world.weather.calm = True
    return killed


async def _aim(running: Running, at_action: bool) -> None:
    """Waits a little for work to be in flight. A job that has been tried often is let finish."""
    began = time.monotonic()
    while True:
        waited = (time.monotonic() - began) / AIM_SECONDS
        busy = running.actions if at_action and waited < 1 else running.jobs
        if (busy or waited > 2) and not running.often_tried:
            return
        await asyncio.sleep(0.002)


async def _settle(world: World, senders: Senders) -> None:
    """People decide whatever still waits for them, until no work is left."""
    turns = asyncio.Semaphore(SENDERS)
    decided: set[object] = {None}

    def question(message: Json) -> object:
        """A card asks anew when its action was not executed in time."""
        approve = button(message["activity"], "approve")
        return (message["id"], approve["data"]["revision"]) if approve else None

    async def decide(message: Json) -> None:
        async with turns:
            await asyncio.gather(*(senders.press(user, message, "approve") for user in APPROVERS))

    while True:
        busy = await world.unfinished() or await world.unfinished()
        waiting = [one for one in world.teams.messages() if question(one) not in decided]
        if not (busy or waiting):
            return
        decided.update(map(question, waiting))
        await asyncio.gather(asyncio.sleep(2), *map(decide, waiting))


async def _record_outcomes(world: World, senders: Senders) -> None:
    """Every second unknown outcome is recorded, once any late call has landed. The rest stay unknown."""
    await asyncio.sleep(TIMEOUT_SECONDS + 1)
    after = await aftermath(world, senders)
    unknown = [run for run in after.every(Run).values() if run.progress.state == "unknown"]
    for run in unknown[::2]:
        for message in after.messages_of(run):
            if button(message["activity"], "outcome-happened"):
                await senders.record_outcome(message, run.id)
                break
    await _settle(world, senders)  # a run that turns out to have executed may get a spot check
