"""Alerts a second with the chain and without, and `pawl verify` on 100,000 records. Needs wrk."""

import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.rig import ALERTS, BEARER, Rig, report, rig, wrk
from bot.demo.alerts import azure_alert
from bot.demo.local import kept_in
from bot.logs import configure_logs
from domain.checkpoint import TrailSettings
from domain.clock import system_clock
from domain.incident import Incident
from domain.people import Person
from handlers.alerts.azure_monitor import parse
from store.change import Change
from store.checkpoints import Checkpoints
from store.records import Records
from store.register import Register
from store.sqlite import SqliteStore

RECORDS, ALTERED = 100_000, 61_803
SECONDS, ROUNDS = 3, 12


async def _round(pawl: Rig, folder: Path) -> tuple[float, float]:
    """Alerts a second, and alerts a second of the bot's processor time. Between rounds it is stopped."""
    alert = azure_alert("service-@S@", severity=3, alert_id="@N@")
    before = pawl.bot.processor_seconds
    os.kill(pawl.bot.pid, signal.SIGCONT)
    rate, sent = await wrk(pawl.bot.url + ALERTS, BEARER, alert, SECONDS, folder)
    os.kill(pawl.bot.pid, signal.SIGSTOP)
    return rate, sent / (pawl.bot.processor_seconds - before)


async def throughput(folder: Path) -> None:
    async with (
        rig(folder / "without.db", "unchained") as without,
        rig(folder / "with.db", trail={"key": "k" * 32}) as chained,
    ):
        os.kill(chained.bot.pid, signal.SIGSTOP)
        pairs = [(await _round(without, folder), await _round(chained, folder)) for _ in range(ROUNDS + 1)]
    del pairs[0]  # it opens the incidents
    for place, name in enumerate(("alerts a second", "alerts a second of processor time")):
        theirs, ours = ([pair[side][place] for pair in pairs] for side in (0, 1))
        ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
        ratio = f"ratio {median(ratios):.3f} (rounds from {min(ratios):.2f} to {max(ratios):.2f})"
        report(name, f"{median(ours):.0f}, unchained {median(theirs):.0f}, {ratio}", median(ratios) >= 0.9)


async def fill(folder: Path) -> None:
    """Incidents that were opened and acknowledged, through the real records and checkpoints."""
    records = Records(SqliteStore(folder / "pawl.db", system_clock), system_clock)
    checkpoints = Checkpoints(records, TrailSettings(**kept_in(folder)["trail"]))
    records.on_events = checkpoints.note
    [alert], someone = parse(azure_alert("old", severity=3)), Person(id="1", name="Member")

    def opened(change: Change[Incident]) -> None:
        change.event("alert-fired", alert.title)
        change.record.acknowledged_by = someone
        change.event("acknowledged", "Acknowledged.", someone)

    async def add() -> None:
        incident = Incident.of(await Register(records).issue(Incident), system_clock(), alert, "service old")
        await records.update(Incident, incident.id, opened, create=lambda: incident, quiet=True)

    async with checkpoints.running():
        for _ in range(RECORDS // 500):
            await asyncio.gather(*(add() for _ in range(500)))
    await records.store.close()


def one_altered_row(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "pawl.db")) as db, db:
        db.execute(
            "UPDATE rows SET value = CAST(replace(value, 'Member', 'Mallory') AS BLOB) "
            "WHERE partition = ? AND key = ?",
            (f"incident:INC-{ALTERED}", b"event/0000000002"),
        )
    started = time.perf_counter()
    command = [sys.executable, "-m", "bot", "verify", "--data", str(folder)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    print(done.stdout + done.stderr, end="")
    named = [line.split(": ")[1] for line in done.stdout.splitlines() if line.startswith("BROKEN")]
    met = done.returncode == 1 and named == [f"incident INC-{ALTERED}"]
    report(f"one altered row in {RECORDS:,} records", f"named {named}, in {seconds:.0f} s", met)


def main() -> None:
    configure_logs("warning", "console")
    with TemporaryDirectory() as name:
        asyncio.run(throughput(Path(name)))
        asyncio.run(fill(Path(name)))
        one_altered_row(Path(name))


if __name__ == "__main__":
    main()
