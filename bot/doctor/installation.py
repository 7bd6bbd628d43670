"""Whether Pawl's packages are its own, and whether its trail and console are set up."""

import asyncio
from collections.abc import Iterator
from functools import partial

from bot import shadowing
from bot.doctor.check import Bench, Check, Doubt
from clients.signing_keys import SigningKeys


def installation_checks(bench: Bench, offline: bool = False) -> Iterator[Check]:
    yield Check("packages", partial(asyncio.to_thread, _packages), shadowing.FIX)
    yield Check("trail.key", partial(_trail, bench), "Set PAWL_TRAIL__KEY from `openssl rand -hex 32`.")
    if (console := bench.settings.console) and not offline:
        url = console.metadata_url(str(bench.settings.teams.tenant_id))
        yield Check("console", partial(_console, bench, url), "Let Pawl reach Entra over HTTPS.")


def _packages() -> str:
    if found := shadowing.clashes():
        raise Doubt(f"{found}.")
    return "No other package has one of Pawl's top-level names."


async def _trail(bench: Bench) -> str:
    if bench.settings.trail.key is None:
        raise Doubt(
            "Checkpoints are not signed, so whoever can write the store can rewrite the trail unseen."
        )
    return (
        f"Checkpoints are signed. An auditor needs only the public key {bench.settings.trail.public_keys[0]}"
    )


async def _console(bench: Bench, url: str) -> str:
    await SigningKeys(bench.session, url, bench.edges.clock).fetch()
    return "Entra's signing keys can be read. The app registration is tried only by signing in."
