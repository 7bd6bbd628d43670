import json

import duckdb
import pytest

from bot.demo.alerts import azure_alert
from bot.demo.shop import Fault
from clients.telemetry import Kql
from clients.telemetry.folder import FolderTelemetry
from clients.telemetry.source import KqlSource
from handlers.alerts.azure_monitor import parse
from tests.otlp.messages import NOON, span, traces
from tests.support.investigation import investigate, shop

OWN_QUERY = Kql("let all = AppRequests; // not AppEvents\nall | project Name | order by Name asc")
SUBSCRIPTION = "/subscriptions/0b1f6471-1bf0-4dda-aec3-cb9272f09590"


def resource(group, name, kind="Microsoft.Insights/components"):
    return f"{SUBSCRIPTION}/resourceGroups/{group}/providers/{kind}/{name}"


def alert_on(target="", environment=None):
    payload = azure_alert("cart", fired_at=NOON)
    payload["data"]["essentials"] |= {"alertTargetIDs": [target], "configurationItems": []}
    return parse(payload)[0].model_copy(update={"environment": environment})


async def read(folder, alert, resources=()):
    table = await KqlSource(FolderTelemetry(folder), resources).about(alert).query(OWN_QUERY)
    return " ".join(name for [name] in table.rows)


@pytest.mark.parametrize(
    ("target", "resources", "names"),
    [
        (resource("Prod", "Cart"), (), "cart db mail old"),
        (resource("prod", "site", "Microsoft.Web/sites"), (), "cart cart-canary db mail old"),
        (resource("stage", "shop"), (), "cart-stage db-stage mail old"),
        (resource("stage", "logs", "Microsoft.OperationalInsights/workspaces"), (), None),
        ("", (), None),
        ("", ("Cart", "db"), "cart db old"),
        (resource("prod", "cart"), (f"{SUBSCRIPTION}/resourceGroups/stage",), "cart-stage db-stage old"),
    ],
)
async def test_each_service_is_read_from_the_resource_nearest_the_alert(tmp_path, target, resources, names):
    rows = [
        ("cart", "cart", resource("prod", "cart")),
        ("cart", "cart-canary", resource("prod", "canary")),
        ("cart", "cart-stage", resource("stage", "shop")),
        ("db", "db", resource("prod", "db")),
        ("db", "db-stage", resource("stage", "shop")),
        ("mail", "mail", resource("stage-2", "mail")),
        ("cart", "old", ""),
    ]
    lines = "".join(f"{NOON},{','.join(row)}\n" for row in rows)
    (tmp_path / "AppRequests.csv").write_text("TimeGenerated,AppRoleName,Name,_ResourceId\n" + lines)
    assert await read(tmp_path, alert_on(target), resources) == (names or " ".join(row[1] for row in rows))


@pytest.mark.parametrize(
    ("environment", "resources", "names"),
    [
        ("prod", (), "Production none"),
        ("Staging", (), "none staging"),
        ("dev", (), "none"),
        ("eu-1", (), "Production none staging"),
        (None, ("production",), "Production none"),
    ],
)
async def test_spans_of_another_environment_are_left_out(tmp_path, environment, resources, names):
    messages = [
        traces(span(name="Production"), resource={"deployment.environment.name": "Production"}),
        traces(span(name="staging"), resource={"deployment.environment": "staging"}),
        traces(span(name="none")),
    ]
    (tmp_path / "traces.json").write_text("\n".join(map(json.dumps, messages)))
    assert await read(tmp_path, alert_on(environment=environment), resources) == names


async def test_a_fault_in_staging_is_no_cause_in_production(tmp_path):
    (pooled := tmp_path / "pooled").mkdir()
    for name, fault in (("prod", Fault("network")), ("stage", Fault("cpu"))):
        (tmp_path / name).mkdir()
        alert, alone = shop(tmp_path / name, fault)
        for file in (tmp_path / name).glob("App*"):
            rows = duckdb.sql(f"SELECT *, '{resource(name, 'shop')}' AS _ResourceId FROM '{file}'")
            rows.write_parquet(str(pooled / f"{file.stem}-{name}.parquet"))
        if name == "prod":
            own = alert.model_copy(update={"resource_id": resource(name, "shop").lower()})
            expected = await investigate(own, alone)
    found = await investigate(own, FolderTelemetry(pooled))
    assert expected.hypotheses
    assert [(h.cause, h.verdict) for h in found.hypotheses] == [
        (h.cause, h.verdict) for h in expected.hypotheses
    ]
    assert found.notes == expected.notes
