"""What Pawl reads: queries, sources of evidence, repositories and the Eventhouse."""

from collections.abc import Iterator
from functools import partial

from bot.doctor.check import Bench, Check, identity
from bot.doctor.evidence import catalog_of, evidence_checks
from clients.eventhouse import Eventhouse, EventhouseSettings
from clients.git import Repositories


def source_checks(bench: Bench) -> Iterator[Check]:
    settings = bench.settings
    yield catalog_check(bench)
    yield from evidence_checks(bench)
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


def repository_check(bench: Bench, name: str) -> Check:
    fix = "Check its address, its read credential and each service's environment; see docs/repositories.md."
    return Check(f"repositories.{name}", partial(_repository, bench, name), fix)


async def _catalog(bench: Bench) -> str:
    return f"{len(catalog_of(bench))} are on the allow-list."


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
