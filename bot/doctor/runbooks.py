"""Whether each runbook answers queries that exist, and can read what it would act on. Nothing is changed."""

from collections.abc import Iterator
from functools import partial

from bot.doctor.check import Bench, Check, Doubt
from bot.doctor.evidence import catalog_of
from clients.kubernetes import ConnectionSettings
from pipelines.mitigation.choosing import check_answers
from pipelines.mitigation.drivers import open_driver
from pipelines.mitigation.drivers.base import Impossible, Subject

FIX = "Check its answers, its target's name and its credential's role; see docs/runbooks.md."


def runbook_checks(bench: Bench, offline: bool = False) -> Iterator[Check]:
    for name in bench.settings.runbooks:
        yield Check(f"runbooks.{name}", partial(_runbook, bench, name, offline), FIX)


async def _runbook(bench: Bench, name: str, offline: bool) -> str:
    runbook = bench.settings.runbooks[name]
    check_answers({name: runbook}, [query.id for query in catalog_of(bench)])
    if runbook.kubernetes:
        _check_credential(bench, runbook.kubernetes)
    service = next((one for one in runbook.services if not set(one) & set("*?[")), None)
    if offline or runbook.webhook or runbook.action_class == "blocked":
        return "What it answers is known. Its target was not read."
    if service is None:
        return "What it answers is known. No target was read, since its services are all patterns."
    driver = open_driver(runbook, bench.session, bench.identities.of)
    bench.stack.push_async_callback(driver.close)
    scope = {"namespace": runbook.kubernetes.namespaces[0]} if runbook.kubernetes else {}
    try:
        plan = await driver.plan(Subject(name, "", service, runbook.environments[0], scope))
    except Impossible as why:
        raise Doubt(f"It would not be offered for {service} now: {why}.") from None
    return f"It can read {plan.target}. Its right to change that was not tried."


def _check_credential(bench: Bench, acting: ConnectionSettings) -> None:
    if (own := acting.token_file or acting.kubeconfig) is None:
        return
    if not own.is_file():
        raise Doubt(f"{own} does not exist here.")
    for source in bench.settings.sources().values():
        reading = source.kubernetes
        other = reading and reading.context == acting.context and (reading.token_file or reading.kubeconfig)
        if other and other.is_file() and other.read_bytes() == own.read_bytes():
            raise Doubt(f"{own} is a copy of the credential that reads evidence; acting needs another.")
