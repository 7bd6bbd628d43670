from bot.demo.shop import Fault
from tests.support.remembering import on_the, write_telemetry

LOOP = Fault()


async def investigated(start, clock, folder, fault=LOOP, **sections):
    """A bot that has finished with the shop's alert, and the incident's id."""
    alert = write_telemetry(folder / "telemetry", on_the(clock, hours=1), fault)
    pawl = await start(telemetry={"folder": folder / "telemetry"}, **sections)
    [incident] = (await pawl.post("/v1/alerts/azure-monitor", alert)).json["incidents"]
    await pawl.settle()
    return pawl, incident
