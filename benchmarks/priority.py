"""Seconds until a Sev0 shows in the strict local channel while 500 approvals wait for their cards."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import Rig, load, report, rig, timed, until

APPROVALS = 500
TRIALS, SECONDS_APART = 6, 7
"""The trials span one of Teams' 30-second windows, so some find the approvals' share of it spent."""
TARGET_SECONDS = 3


async def sev0(pawl: Rig, service: str) -> None:
    await pawl.alert(service, 0)
    await until(
        lambda: any(
            one["activity"]["summary"].startswith(f"Sev0 · {service} ") for one in pawl.channel.messages()
        )
    )


async def measure(pawl: Rig) -> None:
    """Even trials open an incident. Odd ones raise a Sev2 whose card waits behind the approvals."""
    idle = await timed(sev0(pawl, "idle"))
    await load(pawl.call("/v1/escalations", {"text": f"Restart worker {n}?"}) for n in range(APPROVALS))
    await load(pawl.alert(f"service-{n}", 2) for n in range(1, TRIALS, 2))
    waits = []
    for number in range(TRIALS):
        waits.append(await timed(sev0(pawl, f"service-{number}")))
        await asyncio.sleep(SECONDS_APART)
    report("a Sev0 in an idle channel", f"{idle:.2f} s")
    for name, seconds in (("a new Sev0", waits[::2]), ("a Sev2 that rises to Sev0", waits[1::2])):
        figure = ", ".join(f"{one:.2f}" for one in seconds)
        report(f"{name} behind {APPROVALS} approvals", f"{figure} s", max(seconds) < TARGET_SECONDS)
    waiting = (await pawl.call("/readyz"))["waiting_cards"]
    figure = f"{waiting} cards still wait, {pawl.channel.throttled} 429s"
    report("channel", figure, pawl.channel.throttled == 0)


async def main() -> None:
    with TemporaryDirectory() as folder:
        async with rig(Path(folder) / "pawl.db") as pawl:
            await measure(pawl)


if __name__ == "__main__":
    asyncio.run(main())
