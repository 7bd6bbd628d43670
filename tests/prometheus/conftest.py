import aiohttp
import pytest

from clients.prometheus import PrometheusSettings, open_prometheus
from clients.prompts import Prompts
from domain.alert import Alert
from domain.investigation import Investigation
from pipelines.incident.investigation import Catalog, InvestigationSettings, Investigator, MemoryJournal
from pipelines.incident.investigation.sources import Sources
from pipelines.incident.investigation.window import window_of
from tests.prometheus import worlds
from tests.support.metrics import END, backfilled


@pytest.fixture(scope="session")
def prometheus(tmp_path_factory):
    with backfilled(tmp_path_factory.mktemp("prometheus"), [worlds.text()]) as url:
        yield url


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


def alert_in(cluster, service="web", environment=None, **scope):
    place = {"service": service, "environment": environment, "scope": {"cluster": cluster, **scope}}
    return Alert(key="k", source="s", rule="r", title="t", severity=1, fired_at=END, **place)


@pytest.fixture
def investigate(prometheus, http):
    async def run(cluster, folders=(), settings=None, **place):
        source = open_prometheus(PrometheusSettings(**{"url": prometheus} | (settings or {})), http)
        own = InvestigationSettings(query_folders=list(folders))
        investigator = Investigator(own, Sources({"promql": source}), None, Prompts(), lambda: END)
        return await investigator.run(
            alert_in(cluster, **place), Investigation(started_at=END), MemoryJournal()
        )

    return run


@pytest.fixture
def ask(http):
    """Runs one query, and gives its table."""

    async def run(url, cluster, query, given=None, folders=(), identity=None, **settings):
        alert = alert_in(cluster)
        request = (
            Catalog(folders).get(query).bind(given or {}, window_of(alert, InvestigationSettings()), ["db"])
        )
        source = open_prometheus(PrometheusSettings(url=url, **settings), http, identity)
        return await source.about(alert).query(request)

    return run
