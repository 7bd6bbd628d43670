"""Time with 100,000 stored incidents against 10,000, and memory after 100,000 alerts against 10,000."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.rig import ALERTS, BEARER, Rig, load, report, rig, wrk
from bot.demo.alerts import azure_alert
from bot.worker import Worker, WorkerSettings
from domain.clock import system_clock
from domain.incident import Incident
from domain.people import Person
from handlers.alerts.azure_monitor import parse
from store.change import CARD, INDEX
from store.index import Index
from store.jobs import Job, JobHandler
from store.records import Records
from store.register import Register
from store.sqlite import SqliteStore
from tests.support.entra import CLIENT_ID, entra_server

SMALL, LARGE = 10_000, 100_000
ROUNDS, CALLS = 5, 96
WORDS = ("latency", "errors", "disk", "memory", "queue", "timeout", "certificate", "restart", "backlog")
SEARCHES = (
    "resolved service=old7",
    "all disk timeout",
    "resolved sev2 old7 7d",
    "sev2 disk",
    "all zebra",
    "all old7 old8",
)
PAGES = (
    "",
    "incidents",
    "incidents?state=open",
    "incidents?q=disk+timeout&severity=2",
    "incidents/INC-5000",
    "approvals",
    "risks",
    "autonomy",
)


async def fill(path: Path, number: int, random: Random) -> None:
    """Adds incidents through the real records and index, all within 30 days. One in ten stays open."""
    records = Records(SqliteStore(path, system_clock), system_clock)
    [sample], someone = parse(azure_alert("old", severity=3)), Person(id="1", name="Member")

    async def skip_card(job: Job) -> None:
        await records.synced(await records.require(Incident, job.record_id), CARD)

    async def add() -> None:
        opened = system_clock() - timedelta(days=random.uniform(0, 29))
        service, title = f"old{random.randrange(50)}", " ".join(random.sample(WORDS, 2))
        alert = sample.model_copy(
            update={"service": service, "title": title, "severity": random.randint(2, 4)}
        )
        incident = Incident.of(await Register(records).issue(Incident), opened, alert, f"service {service}")
        if random.random() < 0.9:
            incident.acknowledged_by = someone
            incident.first_acknowledged_at = opened + timedelta(seconds=random.expovariate(1 / 300))
            incident.resolved_at = opened + timedelta(seconds=random.expovariate(1 / 3600))
        await records.add(incident, lambda change: change.event("alert-fired", alert.title))

    jobs = [JobHandler(INDEX, Index(records, [Incident]).refresh), JobHandler(CARD, skip_card)]
    worker = Worker(records.store, jobs, WorkerSettings(concurrency=200), system_clock)
    for _ in range(number // 500):
        await asyncio.gather(*(add() for _ in range(500)))
        await worker.drain()
    await records.store.close()


async def stored_incidents(folder: Path) -> None:
    random, numbers = Random(1), count(1)
    await fill(folder / "small.db", SMALL, random)
    shutil.copy(folder / "small.db", folder / "large.db")
    await fill(folder / "large.db", LARGE - SMALL, random)

    def command(text: str) -> Callable[[Rig], Awaitable[object]]:
        return lambda pawl: pawl.send(pawl.channel.activity("message", "member", text=text))

    async def page(path: str, pawl: Rig) -> None:
        async with pawl.session.get(f"{pawl.bot.url}/console/{path}", headers=signed_in) as reply:
            reply.raise_for_status()
            await reply.read()

    work: dict[str, Callable[[Rig], Awaitable[object]]] = {
        "an alert": lambda pawl: pawl.alert(f"service-{random.randrange(50)}"),
        "a click": lambda pawl: pawl.send(pawl.click("acknowledge", record=f"INC-{next(numbers)}")),
        "/incidents": command("/incidents"),
        **{f"/incidents {words}": command(f"/incidents {words}") for words in SEARCHES},
        "/stats": command("/stats"),
        **{f"/console/{path}": partial(page, path) for path in PAGES},
    }
    console = {"url": "https://pawl.example.com", "client_id": CLIENT_ID}
    async with (
        entra_server("") as entra,
        rig(folder / "small.db", console=console | {"authority": entra.url}) as small,
        rig(folder / "large.db", console=console | {"authority": entra.url}) as large,
    ):
        signed_in = {"Authorization": f"Bearer {entra.token('member')}"}
        for name, call in work.items():
            times: list[list[float]] = [[], []]
            for _ in range(ROUNDS):
                for pawl, seconds in zip((small, large), times, strict=True):
                    seconds += await load(call(pawl) for _ in range(CALLS))
            before, after = (median(seconds) * 1000 for seconds in times)
            figure = (
                f"{before:.0f} ms with {SMALL:,}, {after:.0f} ms with {LARGE:,}, ratio {after / before:.2f}"
            )
            report(name, figure, after <= 1.5 * before)


async def memory(folder: Path) -> None:
    alert, sent, sizes = azure_alert("service-@S@", severity=2, alert_id="@N@"), 0, []
    async with rig(folder / "memory.db") as pawl:
        for goal in (SMALL, LARGE):
            while sent < goal:
                sent += (await wrk(pawl.bot.url + ALERTS, BEARER, alert, 1, folder))[1]
            sizes.append(pawl.bot.megabytes)
    before, after = sizes
    figure = (
        f"{before:.0f} MB after {SMALL:,} alerts, {after:.0f} MB after {LARGE:,}, ratio {after / before:.2f}"
    )
    report("memory", figure, after <= 1.2 * before and after < 300)


async def main() -> None:
    with TemporaryDirectory() as folder:
        await memory(Path(folder))
        await stored_incidents(Path(folder))


if __name__ == "__main__":
    asyncio.run(main())
