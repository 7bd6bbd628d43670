"""The cause found in traces stays the same when something that has nothing to do with it changes."""

from random import Random

import pytest

from tests.support.traces import SHOP, Service, Traces, always, diagnose, during, verified

FAULTS = {
    "throws": lambda draw: during("catalog", fails=draw.uniform(0.35, 0.7)),
    "slow": lambda draw: during("pricing", ms=draw.uniform(200, 900)),
    "slow database": lambda draw: during("db", ms=draw.uniform(200, 900)),
    "asks badly": lambda draw: during("checkout", asks_badly=draw.uniform(0.35, 0.7)),
}
CAUSES = {"throws": "catalog", "slow": "pricing", "slow database": "catalog", "asks badly": "checkout"}
WORDS = ["aa", "zz", "db", "web", "Front End", "gateway-api", "x.y", "Über", "redis", "0"]

pytestmark = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture
def draw(request):
    return Random(request.node.name)


@pytest.fixture
def blamed(tmp_path, fault, draw):
    """The services verified as causes, given the fault and some other changes."""

    async def run(*changes, services=SHOP, names=None):
        traces = Traces(services, *changes, FAULTS[fault](draw), seed=draw.randrange(10**6), names=names)
        result = await diagnose(tmp_path, traces, (names or {}).get("web", "web"))
        return [service for service, _ in verified(result)]

    return run


async def test_renaming_services_changes_only_the_name(blamed, fault, draw):
    names = dict(zip(SHOP, draw.sample(WORDS, len(SHOP)), strict=True))
    assert await blamed(names=names) == [names[CAUSES[fault]]]


async def test_nested_spans_change_nothing(blamed, fault, draw):
    nested = [always(name, nested=True) for name in draw.sample(sorted(SHOP), 3)]
    assert await blamed(*nested) == [CAUSES[fault]]


async def test_a_noisy_unrelated_service_changes_nothing(blamed, fault, draw):
    noise = during("reports", fails=draw.uniform(0.5, 0.9), ms=draw.uniform(1000, 5000), cpu=95, warns=0.5)
    assert await blamed(noise, services=SHOP | {"reports": Service(per_minute=12)}) == [CAUSES[fault]]


async def test_a_steady_error_rate_changes_nothing(blamed, fault, draw):
    steady = always(draw.choice(["web", "checkout", "catalog", "pricing"]), fails=draw.uniform(0.02, 0.1))
    assert await blamed(steady) == [CAUSES[fault]]


async def test_sampling_may_weaken_the_answer_but_does_not_move_it(blamed, fault, draw):
    sampled = [always(name, keeps_one_in=draw.choice([1, 2, 2, 3])) for name in SHOP]
    assert await blamed(*sampled) in ([], [CAUSES[fault]])
