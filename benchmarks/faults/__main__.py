"""`python -m benchmarks.faults`: the long form. It exits with 1 if a property does not hold."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Literal

import typer

from benchmarks.faults.properties import PROPERTIES
from benchmarks.faults.trial import Plan, Result, run_trial
from domain.incident import Incident
from domain.run import Run
from tests.support.azurite import azurite
from tests.support.kubernetes import api_server

LONG = {"azurite": (1500, 550, 900), "sqlite": (2000, 450, 900)}
"""Inputs, kills and seconds."""
MITIGATIONS = 6
"""For every hundred other inputs."""
SHOWN = 10


def main(
    store: Annotated[Literal["azurite", "sqlite"] | None, typer.Option(help="By default, both.")] = None,
    seed: int = 1,
    scale: Annotated[float, typer.Option(min=0.01, help="Multiplies inputs, kills and time.")] = 1,
) -> None:
    folder = Path(mkdtemp(prefix="pawl-faults-"))
    print(f"Seed {seed}. The bots' logs are in {folder}.", flush=True)
    names = [store] if store else list(LONG)

    async def trial(name: str, connection: str | None) -> bool:
        inputs, kills, seconds = (round(size * scale) for size in LONG[name])
        plan = Plan(inputs, kills, seconds, seed)
        plan.mix["mitigate"] = MITIGATIONS
        connection = connection if name == "azurite" else None
        return report(name, await run_trial(plan, folder / name, connection, kubernetes=server))

    async def side_by_side(connection: str | None) -> bool:
        """A trial spends much of its time waiting for leases and time-outs."""
        return any(await asyncio.gather(*(trial(name, connection) for name in names)))

    with azurite() if "azurite" in names else nullcontext() as connection, api_server(folder) as server:
        raise typer.Exit(int(asyncio.run(side_by_side(connection))))


def report(name: str, result: Result) -> bool:
    after, violations = result.after, result.violations
    acknowledged = after.receipts.acknowledged
    unknown = {run.id for run in after.every(Run).values() if run.progress.state == "unknown"}
    ran = {body["id"] for body in after.acted_on.values()}
    mitigations = [one for incident in after.every(Incident).values() for one in incident.mitigations]
    figures = {
        "kills": f"{result.kills}, {sum(one.jobs > 0 for one in result.killed)} with a job running, "
        f"{sum(one.actions > 0 for one in result.killed)} with an action's",
        "acknowledged": f"{sum(acknowledged.values())} {dict(sorted(acknowledged.items()))}",
        "requests sent again": after.receipts.resent,
        "faults": {" ".join(fault): count for fault, count in sorted(result.inflicted.items())},
        "actions": f"{len(after.acted_on)}, in {len(after.calls)} calls",
        "mitigations": f"{dict(Counter(one.progress.state for one in mitigations))}, in {len(after.writes)} "
        f"writes; {sum(bool(one.overtaken) for one in after.receipts.mitigations)} targets were changed",
        "cancels that took, by the state in the reply": dict(
            Counter(one.progress["state"] for one in after.receipts.cancels)
        ),
        "outcomes recorded by a person": len(after.receipts.recorded),
        "left unknown": f"{len(unknown)}, of which {len(unknown & ran)} had run",
        "cards": f"{after.cards}, of which {after.extra_cards} extra",
        "429s for passing a limit": result.over_limit,
        "seconds": f"{result.load_seconds:.0f} under faults, {result.settle_seconds:.0f} to finish",
    }
    print(f"\n{name}", *(f"  {what}: {figure}" for what, figure in figures.items()), sep="\n")
    for rule in PROPERTIES:
        found = violations.get(rule, [])
        print(f"  {f'FAILS {len(found)} times' if found else 'holds'}: {rule}", flush=True)
        for violation in found[:SHOWN]:
            print(f"    {violation}")
    return bool(violations)


if __name__ == "__main__":
    typer.run(main)
