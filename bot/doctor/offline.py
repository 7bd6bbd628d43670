"""Checks that need no network, credential or tenant: what is still unset, and the files that are named."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bot.doctor.check import Bench, Check, Doubt, Fault, Finding
from bot.doctor.evidence import evidence_checks
from bot.doctor.runbooks import runbook_checks
from bot.doctor.sources import catalog_check, repository_check
from bot.draft_settings import NO_ID, Draft, variable_for


def unset_findings(draft: Draft) -> Iterator[Finding]:
    for key in ("app_id", "tenant_id"):
        if str(getattr(draft.settings.teams, key)) == NO_ID:
            detail = "It is missing, a placeholder or not a GUID. The demo does without it."
            yield Finding(f"teams.{key}", "warn", detail, "Set it before `pawl serve`; see docs/setup.md.")
    for key in draft.unset:
        if key.endswith(".secret"):
            yield Finding(key, "warn", "It is not set here.", f"Set {variable_for(key)} where Pawl runs.")


def file_checks(bench: Bench) -> Iterator[Check]:
    settings = bench.settings
    yield catalog_check(bench)
    yield from evidence_checks(bench, offline=True)
    yield from runbook_checks(bench, offline=True)
    for name, repository in settings.repositories.items():
        if repository.host == "local":
            yield repository_check(bench, name)
    if not (settings.store.account or settings.store.connection_string):
        yield Check(
            "store.path", partial(_store_path, settings.store.path), "Name a file in a lasting folder."
        )


async def _store_path(path: Path) -> str:
    if path.is_dir():
        raise Fault(f"{path} is a folder.")
    if not path.parent.is_dir():
        raise Doubt(f"The folder {path.parent} does not exist here.")
    return f"{path} was not opened." if path.exists() else f"{path} is made at the first start."
