"""What Pawl reads: telemetry and its queries, repositories and the Eventhouse."""

import asyncio
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from bot.doctor.check import Bench, Check, Doubt, Fault, identity
from clients.eventhouse import Eventhouse, EventhouseSettings
from clients.git import Repositories
from clients.telemetry import Kql, Telemetry, TelemetryError, open_telemetry
from domain.base import shorten
from domain.redaction import redact
from pipelines.incident.investigation.catalog import Catalog, Query
from pipelines.incident.investigation.window import Window

PERIOD = timedelta(minutes=5)
ANY_REQUEST = "AppRequests | project TimeGenerated | take 1"
RECENT_REQUEST = "AppRequests | where TimeGenerated > ago(1d) | project TimeGenerated | take 1"
NO_SERVICE = "pawl-doctor"


def source_checks(bench: Bench) -> Iterator[Check]:
    settings = bench.settings
    yield catalog_check(bench)
    yield telemetry_check(bench)
    for name in settings.repositories:
        yield repository_check(bench, name)
    if eventhouse := settings.risks.eventhouse:
        yield Check(
            "risks.eventhouse",
            partial(_eventhouse, bench, eventhouse),
            f"Create the tables, and make {identity(eventhouse.client_id)} a viewer and an ingestor of "
            f"{eventhouse.database}; see docs/eventhouse.md.",
        )


def catalog_check(bench: Bench) -> Check:
    fix = "Correct the file, or investigation.query_folders; see docs/queries.md."
    return Check("queries", partial(_catalog, bench), fix)


def telemetry_check(bench: Bench) -> Check:
    settings = bench.settings.telemetry
    return Check(
        "telemetry",
        partial(_telemetry, bench),
        f"Give {identity(settings.client_id)} the Log Analytics Reader role on the workspace, and "
        "check that telemetry.workspace_id is its Workspace ID, a GUID."
        if settings.workspace_id
        else "Set telemetry.workspace_id, or telemetry.folder to a folder of exported tables.",
    )


def repository_check(bench: Bench, name: str) -> Check:
    fix = "Check its address, its read credential and each service's environment; see docs/repositories.md."
    return Check(f"repositories.{name}", partial(_repository, bench, name), fix)


async def _catalog(bench: Bench) -> str:
    return f"{len(Catalog(bench.settings.investigation.query_folders))} are on the allow-list."


async def _telemetry(bench: Bench) -> str:
    settings = bench.settings.telemetry
    reader = bench.identities.of(settings.client_id) if settings.workspace_id else None
    if (source := open_telemetry(settings, reader)) is None:
        raise Doubt("None is set, so investigations have no evidence.")
    bench.stack.push_async_callback(source.close)
    requests = await source.query(Kql(RECENT_REQUEST if settings.workspace_id else ANY_REQUEST))
    try:
        catalog = Catalog(bench.settings.investigation.query_folders)
    except ValueError:
        raise Doubt("It answers, but the queries could not be tried.", "See to the queries first.") from None
    now = bench.edges.clock()
    window = Window(baseline_start=now - 2 * PERIOD, start=now - PERIOD, end=now)
    if faults := list(filter(None, await asyncio.gather(*(_try(source, one, window) for one in catalog)))):
        raise Fault(
            f"{len(faults)} of {len(catalog)} queries failed. {' '.join(faults[:3])}",
            "Correct each query, or let the identity read the table that it names.",
        )
    if not requests.rows:
        raise Doubt(
            f"The queries run, but AppRequests has no rows{' from the last day' if reader else ''}.",
            "Name the workspace or export that holds your services' Application Insights data.",
        )
    return f"It holds requests, and all {len(catalog)} queries run."


async def _try(source: Telemetry, query: Query, window: Window) -> str | None:
    """Why the query does not run."""
    values = {"service": NO_SERVICE, "name": "", "timestamp": window.start.isoformat()}
    given = {
        name: values.get(parameter.type, str(parameter.minimum))
        for name, parameter in query.own_parameters.items()
        if parameter.default is None
    }
    try:
        await source.query(query.bind(given, window, [NO_SERVICE]))
    except TelemetryError as error:
        return f"{query.id}: {shorten(redact(str(error)), 160).rstrip('.')}."
    return None


async def _repository(bench: Bench, name: str) -> str:
    settings = bench.settings.repositories[name]
    await Repositories({name: settings}, bench.session, bench.identities.of).check(name)
    untried = " Reverts were not tried." if settings.reverts else ""
    return f"It can be read, and each service that it names has a deployment.{untried}"


async def _eventhouse(bench: Bench, settings: EventhouseSettings) -> str:
    eventhouse = Eventhouse(settings, bench.identities.of(settings.client_id))
    bench.stack.push_async_callback(eventhouse.close)
    await eventhouse.check()
    return "Its tables can be read. Ingestion was not tried."
