"""What redaction leaves for people and for a model, through the whole bot."""

import json

import duckdb

from bot.demo.model_server import ModelServer
from bot.demo.shop import Fault, write_telemetry
from tests.support.shop import investigated

NAME = "sk-payments-gateway-production"


async def test_a_service_named_like_a_key_keeps_its_diagnosis(start, clock, tmp_path):
    folder = tmp_path / "telemetry"
    alert = write_telemetry(folder, clock(), Fault(), alerting="checkout")
    with duckdb.connect() as database:
        for table in map(str, folder.glob("*.parquet")):
            rows = database.read_parquet(table)
            columns = [
                f"replace({name}, 'checkout', '{NAME}') AS {name}" if kind == "VARCHAR" else name
                for name, kind in zip(rows.columns, rows.types, strict=True)
            ]
            rows.select(", ".join(columns)).write_parquet(table, use_tmp_file=True)
    async with ModelServer(lambda request: {"hypotheses": []}) as model:
        pawl = await start(telemetry={"folder": folder}, model={"url": model.url, "name": "m"})
        await pawl.post("/v1/alerts/azure-monitor", json.loads(json.dumps(alert).replace("checkout", NAME)))
        await pawl.settle()
    assert NAME in model.requests[0].user
    assert f"1. {NAME} · Verified" in pawl.shown("INC-1")
    assert (await pawl.get("/v1/incidents/1"))["service"] == NAME


async def test_a_typed_hint_is_kept_for_people_and_redacted_for_the_model(start, clock, tmp_path):
    async with ModelServer(lambda request: {"hypotheses": []}) as model:
        pawl, incident = await investigated(start, clock, tmp_path, model={"url": model.url, "name": "m"})
        await pawl.say("commander", f"/investigate {incident} ask ops@vendor.example, password=hunter2")
        await pawl.settle()
    asked = "".join(request.user for request in model.requests)
    assert "ask [email], password=[redacted]" in asked
    assert "vendor.example" not in asked
    timeline = await pawl.say("member", f"/timeline {incident}")
    assert "ask ops@vendor.example, password=[redacted]" in timeline
