"""Each rule on traces fires on its fault, and stays quiet on something that looks like it."""

from dataclasses import dataclass

import pytest

from pipelines.incident.investigation import Catalog, InvestigationSettings
from pipelines.incident.investigation.window import window_of
from tests.support.traces import SHOP, Change, Service, Traces, alert_on, always, during

CATALOG = Catalog()
WINDOW = window_of(alert_on("web"), InvestigationSettings())
SERVICES = SHOP | {"app": Service(calls=("catalog", "pricing"))}
SECOND_CALLER = always("app", per_minute=6)
SURGE = during("web", per_minute=48)


@dataclass
class Pair:
    service: str
    fault: list[Change]
    look_alikes: dict[str, list[Change]]
    """None of them may accuse `service`."""


PAIRS = {
    "calls-per-request": Pair("catalog", [during("catalog", repeats=6)], {"more requests": [SURGE]}),
    "cpu": Pair("pricing", [during("pricing", cpu=90)], {"always busy": [always("pricing", cpu=90)]}),
    "error-logs": Pair(
        "pricing",
        [during("pricing", warns=0.5)],
        {"the same share of more requests": [always("pricing", warns=0.3), SURGE]},
    ),
    "exceptions": Pair(
        "pricing",
        [during("pricing", fails=0.4)],
        {"the same share of more requests": [always("pricing", fails=0.3), SURGE]},
    ),
    "failed-answers": Pair(
        "pricing",
        [during("pricing", fails=0.4)],
        {
            "refusing bad requests": [
                always("checkout", calls=("pricing",)),
                during("checkout", asks_badly=0.4),
            ]
        },
    ),
    "failed-dependencies": Pair(
        "catalog",
        [during("db", fails=0.4)],
        {
            "a callee with telemetry": [always("db", traced=True), during("db", fails=0.4)],
            "a span of its own": [always("db", kind="InProc | Microsoft.Storage"), during("db", fails=0.4)],
            "a new address that works": [
                always("app", traced=False, calls=()),
                during("catalog", calls=("app",)),
            ],
        },
    ),
    "failed-operations": Pair(
        "pricing", [during("pricing", fails=0.4)], {"always failing": [always("pricing", fails=0.4)]}
    ),
    "failed-requests": Pair(
        "pricing",
        [during("pricing", fails=0.4)],
        {"the same share of more requests": [always("pricing", fails=0.3), SURGE]},
    ),
    "inbound-delay": Pair(
        "pricing", [during("pricing", delay_in=300)], {"slow in its own code": [during("pricing", ms=300)]}
    ),
    "instances": Pair(
        "pricing",
        [during("pricing", second_instance_ms=400)],
        {"every instance slow": [during("pricing", ms=400)]},
    ),
    "last-call": Pair(
        "catalog",
        [SECOND_CALLER, during("catalog", answers_empty=0.8)],
        {"one caller that changed": [SECOND_CALLER, during("checkout", calls=("catalog",))]},
    ),
    "latency": Pair("web", [during("web", ms=500)], {"always slow": [always("web", ms=500)]}),
    "memory": Pair(
        "pricing",
        [during("pricing", megabytes=900)],
        {
            "a small process that doubles": [
                always("pricing", megabytes=40),
                during("pricing", megabytes=120),
            ],
            "a large one that grows a little": [
                always("pricing", megabytes=4000),
                during("pricing", megabytes=4700),
            ],
        },
    ),
    "missing-calls": Pair(
        "catalog",
        [during("catalog", returns_early=0.9)],
        {
            "a steady failure rate": [always("catalog", fails=0.75)],
            "fewer requests": [during("web", per_minute=2)],
        },
    ),
    "missing-logs": Pair(
        "catalog",
        [during("catalog", returns_early=0.9)],
        {
            "a steady failure rate": [always("catalog", fails=0.75)],
            "warnings that stop": [always("catalog", warns=0.9), during("catalog", warns=0)],
        },
    ),
    "outbound-delay": Pair(
        "checkout",
        [during("checkout", delay_out=300)],
        {
            "one of two callees far away": [during("pricing", delay_in=300)],
            "its only callee far away": [
                always("checkout", calls=("pricing",)),
                during("pricing", delay_in=300),
            ],
        },
    ),
    "refused-calls": Pair(
        "checkout",
        [during("checkout", asks_badly=0.4)],
        {"a callee that fails": [during("catalog", fails=0.4)]},
    ),
    "self-time": Pair(
        "catalog",
        [during("catalog", ms=300)],
        {
            "waiting for a call": [during("db", ms=300)],
            "waiting inside nested spans": [always("catalog", nested=True), during("db", ms=300)],
        },
    ),
    "slow-dependencies": Pair(
        "catalog",
        [during("db", ms=300)],
        {
            "a callee with telemetry": [always("db", traced=True), during("db", ms=300)],
            "a span of its own": [always("db", kind="InProc | Microsoft.Storage"), during("db", ms=300)],
        },
    ),
    "traffic": Pair(
        "web",
        [SURGE],
        {"sampling switched off": [always("web", keeps_one_in=4), during("web", keeps_one_in=1)]},
    ),
    "unanswered-calls": Pair(
        "pricing",
        [during("pricing", down=0.6)],
        {
            "errors of which half are sampled": [
                always("pricing", keeps_one_in=2),
                during("pricing", fails=0.6),
            ]
        },
    ),
}


async def rows_about(service, folder, query, changes):
    source = Traces(SERVICES, *changes).write(folder)
    table = await source.query(CATALOG.get(query).bind({}, WINDOW, ()))
    await source.close()
    return [row for row in table.records() if row["Service"] == service]


def test_every_rule_has_a_fault_and_a_look_alike():
    rules = {query.id for query in CATALOG if query.kql and query.rule}
    assert {name for name, pair in PAIRS.items() if pair.fault and pair.look_alikes} == rules


@pytest.mark.parametrize("query", PAIRS)
async def test_a_rule_fires_on_its_fault(tmp_path, query):
    rows = await rows_about(PAIRS[query].service, tmp_path, query, PAIRS[query].fault)
    assert any(map(CATALOG.get(query).test.judge, rows))


@pytest.mark.parametrize(
    ("query", "case"), [(name, case) for name in PAIRS for case in PAIRS[name].look_alikes]
)
async def test_a_rule_is_quiet_on_a_look_alike(tmp_path, query, case):
    test = CATALOG.get(query).test
    rows = await rows_about(PAIRS[query].service, tmp_path, query, PAIRS[query].look_alikes[case])
    assert [row for row in rows if test.judge(row) or test.leans(row)] == []
