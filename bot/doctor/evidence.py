"""Checks each source of evidence by running every query of its language."""

import asyncio
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from bot.doctor.check import Bench, Check, Doubt, Fault, identity
from bot.settings import EnvironmentSettings
from bot.wiring.sources import open_receiver, open_sources
from clients.telemetry.base import Kql, Language, Reader, TelemetryError
from domain.alert import Alert
from domain.base import shorten
from domain.redaction import redact
from domain.text import counted
from handlers.api.otlp import SCOPE
from handlers.api.tokens import Caller
from pipelines.incident.investigation.catalog import Catalog, Query
from pipelines.incident.investigation.window import Window

PERIOD = timedelta(minutes=5)
ANY_REQUEST = "AppRequests | project TimeGenerated | take 1"
RECENT_REQUEST = "AppRequests | where TimeGenerated > ago(1d) | project TimeGenerated | take 1"
NO_SERVICE = "pawl-doctor"


def catalog_of(bench: Bench) -> Catalog:
    return Catalog(bench.settings.investigation.query_folders, bench.settings.investigation.queries_off)


def evidence_checks(bench: Bench, offline: bool = False) -> Iterator[Check]:
    for name, one in bench.settings.sources().items():
        key, telemetry = f"environments.{name}." if name else "", one.telemetry
        only_telemetry = EnvironmentSettings(telemetry=telemetry)
        others = one.prometheus or one.kubernetes or (name is None and bench.settings.environments)
        if (telemetry.folder or telemetry.workspace_id or telemetry.receiver or not others) and not (
            offline and telemetry.workspace_id
        ):
            yield Check(
                f"{key}telemetry",
                partial(_telemetry, bench, only_telemetry),
                f"Give {identity(telemetry.client_id)} the Log Analytics Reader role on the workspace, and "
                "check that telemetry.workspace_id is its Workspace ID, a GUID."
                if telemetry.workspace_id
                else "Set telemetry.workspace_id, .folder or .receiver; see docs/telemetry.md.",
            )
        if one.prometheus and not offline:
            only = EnvironmentSettings(prometheus=one.prometheus)
            fix = "Check its address and credential, and that it has request metrics; see docs/prometheus.md."
            yield Check(f"{key}prometheus", partial(_services, bench, only, "promql"), fix)
        if one.kubernetes and (one.kubernetes.snapshot or not offline):
            only = EnvironmentSettings(kubernetes=one.kubernetes)
            fix = (
                "Save it again, as docs/kubernetes.md shows."
                if one.kubernetes.snapshot
                else "Check its credential, and give it the role in docs/kubernetes.md."
            )
            yield Check(f"{key}kubernetes", partial(_services, bench, only, "cluster"), fix)


def _reader(bench: Bench, settings: EnvironmentSettings, language: Language) -> Reader:
    empty = (
        open_receiver(bench.settings, bench.edges.clock, bench.stack) if settings.telemetry.receiver else None
    )
    source = open_sources(settings, bench.session, bench.identities, bench.stack, empty).get(language)
    if source is None:
        raise Doubt("None is set, so investigations have no evidence.")
    return source.about(
        Alert(key="", source="doctor", rule="", title="", severity=4, fired_at=bench.edges.clock())
    )


async def _telemetry(bench: Bench, settings: EnvironmentSettings) -> str:
    reader, live = _reader(bench, settings, "kql"), settings.telemetry.workspace_id
    requests = await reader.query(Kql(RECENT_REQUEST if live else ANY_REQUEST))
    queries = _queries(bench, "kql")
    await _try_all(bench, reader, queries)
    if settings.telemetry.receiver:
        if not any(Caller("", token.scopes).may(SCOPE) for token in bench.settings.tokens.values()):
            raise Doubt("No token may send to the receiver.", f"Add a token with the scope `{SCOPE}`.")
        return f"The receiver starts empty and serves one replica. All {len(queries)} queries run."
    if not requests.rows:
        raise Doubt(
            f"The queries run, but AppRequests has no rows{' from the last day' if live else ''}.",
            "Name the workspace or export that holds your services' Application Insights data.",
        )
    return f"It holds requests, and all {len(queries)} queries run."


async def _services(bench: Bench, settings: EnvironmentSettings, language: Language) -> str:
    reader, queries = _reader(bench, settings, language), _queries(bench, language)
    listings = [
        await reader.query(one.bind({}, _window(bench), ())) for one in queries if one.gives == "services"
    ]
    if partly := next((table.partial for table in listings if table.partial), None):
        raise Doubt(f"It gave only part of the data: {partly}.")
    await _try_all(bench, reader, queries)
    if not (services := {row["Service"] for table in listings for row in table.records()}):
        raise Doubt("The queries run, but it shows no service in the last ten minutes.")
    return f"It shows {counted(len(services), 'service')}, and all {len(queries)} queries run."


def _queries(bench: Bench, language: Language) -> list[Query]:
    try:
        return [query for query in catalog_of(bench) if query.language == language]
    except ValueError:
        raise Doubt("The queries could not be tried.", "See to the queries first.") from None


def _window(bench: Bench) -> Window:
    now = bench.edges.clock()
    return Window(baseline_start=now - 2 * PERIOD, start=now - PERIOD, end=now)


async def _try_all(bench: Bench, reader: Reader, queries: list[Query]) -> None:
    tries = (_try(reader, query, _window(bench)) for query in queries)
    if faults := list(filter(None, await asyncio.gather(*tries))):
        raise Fault(
            f"{len(faults)} of {len(queries)} queries failed. {' '.join(faults[:3])}",
            "Correct each query, or let the identity read what it names.",
        )


async def _try(reader: Reader, query: Query, window: Window) -> str | None:
    """Why the query does not run."""
    values = {"service": NO_SERVICE, "name": "", "timestamp": window.start.isoformat()}
    given = {
        name: values.get(parameter.type, str(parameter.minimum))
        for name, parameter in query.own_parameters.items()
        if parameter.default is None
    }
    try:
        await reader.query(query.bind(given, window, [NO_SERVICE]))
    except TelemetryError as error:
        return f"{query.id}: {shorten(redact(str(error)), 160).rstrip('.')}."
    return None
