"""Clicks and alerts a second, each beside its baseline. Needs wrk; shows Alertmanager if it is installed."""

import asyncio
import os
import shutil
import signal
import socket
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.rig import ALERTS, BEARER, Rig, report, rig, served, wrk
from bot.demo.alerts import azure_alert
from bot.demo.shop import Fault, write_telemetry
from domain.clock import system_clock

SECONDS, ROUNDS, INCIDENTS = 4, 5, 50

Run = Callable[[], Coroutine[Any, Any, tuple[float, int]]]


async def _alternate(pawl: Rig, baseline: Run, measured: Run) -> tuple[float, float]:
    """The medians of rounds that take turns, so that a change in the machine's load hits both alike."""
    theirs, ours = [], []
    for _ in range(ROUNDS):
        # Pawl's jobs would otherwise take the processor from the baseline.
        os.kill(pawl.bot.pid, signal.SIGSTOP)
        theirs.append((await baseline())[0])
        os.kill(pawl.bot.pid, signal.SIGCONT)
        ours.append((await measured())[0])
    return median(theirs), median(ours)


async def _investigated(pawl: Rig, folder: Path) -> None:
    """Fifty incidents, each with the whole of a real investigation on its record and card."""
    now = system_clock()
    write_telemetry(folder / "telemetry", now, Fault())
    for number in range(1, INCIDENTS + 1):
        await pawl.call(ALERTS, azure_alert(f"service-{number}", fired_at=now))
    for number in range(1, INCIDENTS + 1):
        while (await pawl.call(f"/v1/incidents/{number}"))["investigation"]["stage"] != "done":
            await asyncio.sleep(0.5)


async def clicks(pawl: Rig, folder: Path) -> None:
    click = pawl.click("hypothesis-wrong", record="INC-@S@", revision=1, hypothesis=1, actual_cause="@N@")
    signed = {"Authorization": f"Bearer {pawl.channel.token()}"}
    async with served("stock", openid_url=pawl.channel.openid_url) as stock:
        theirs, ours = await _alternate(
            pawl,
            partial(wrk, f"{stock.url}/api/messages", signed, click, SECONDS, folder),
            partial(wrk, f"{pawl.bot.url}/api/messages", signed, click, SECONDS, folder),
        )
    assert (await pawl.call("/v1/incidents/1"))["labels"], "the clicks were not stored"
    ratio = ours / theirs
    report(
        "clicks a second",
        f"{ours:.0f}, stock bot {theirs:.0f}, ratio {ratio:.1f}",
        ratio >= 6,
    )


async def alerts(pawl: Rig, folder: Path, kind: str) -> None:
    alert = azure_alert("service-@S@", severity=3, alert_id="@N@")
    async with served("bare") as bare:
        theirs, ours = await _alternate(
            pawl,
            partial(wrk, bare.url + ALERTS, BEARER, alert, SECONDS, folder),
            partial(wrk, pawl.bot.url + ALERTS, BEARER, alert, SECONDS, folder),
        )
    ratio = ours / theirs
    report(
        f"alerts a second, {kind}",
        f"{ours:.0f}, bare {theirs:.0f}, ratio {ratio:.3f}",
        ratio >= 0.15,
    )


async def alertmanager(folder: Path) -> None:
    if (program := shutil.which("prometheus-alertmanager")) is None:
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (folder / "am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
    options = [
        f"--config.file={folder / 'am.yml'}",
        f"--storage.path={folder}",
        f"--web.listen-address={address}",
    ]
    process = await asyncio.create_subprocess_exec(
        program, *options, "--cluster.listen-address=", "--log.level=error"
    )
    try:
        await asyncio.sleep(2)
        body = [{"labels": {"alertname": "Down", "service": "service-@S@", "instance": "@N@"}}]
        rate, _ = await wrk(f"http://{address}/api/v2/alerts", {}, body, SECONDS, folder)
        report("alerts a second, Alertmanager in memory", f"{rate:.0f}")
    finally:
        process.kill()
        await process.wait()


async def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        async with rig(folder / "plain.db") as pawl:
            await alerts(pawl, folder, "plain incidents")
        async with rig(folder / "full.db", telemetry={"folder": folder / "telemetry"}) as pawl:
            await _investigated(pawl, folder)
            await clicks(pawl, folder)
            await alerts(pawl, folder, "investigated incidents")
        await alertmanager(folder)


if __name__ == "__main__":
    asyncio.run(main())
