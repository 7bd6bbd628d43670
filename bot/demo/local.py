"""Points the real bot at the local channel."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from secrets import token_hex
from typing import Any, NoReturn

from aiohttp import web
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import ClientAuthenticationError

from bot.demo import DEMO_KEY, container_apps
from bot.demo.channel import APP_ID, TENANT_ID, USERS, LocalChannel
from bot.demo.channel.issuer import FixedCredential
from bot.identities import Identities
from bot.settings import Settings, merged
from bot.wiring import Edges
from domain.clock import Clock

TOKEN = "demo"
ROLES = {
    "commander": ["commander"],
    "approver": ["approver-1", "approver-2"],
    "duty-manager": ["approver-1", "approver-2"],
}


class NoIdentities(Identities):
    """Azure's credentials probe the cloud's metadata address, which nothing local should."""

    def of(self, client_id: str | None) -> AsyncTokenCredential:
        if client_id == container_apps.CLIENT_ID:
            return FixedCredential(container_apps.TOKEN)
        raise ValueError("the demo uses no Azure identity: give the model's key in PAWL_MODEL__API_KEY")


class RefusedIdentities(Identities):
    """Lets a bot start with settings that name an identity. Each use fails as if Entra had refused it."""

    def of(self, client_id: str | None) -> AsyncTokenCredential:
        return _RefusedCredential("")


class _RefusedCredential(FixedCredential):
    async def get_token(self, *scopes: str, **options: Any) -> NoReturn:
        raise ClientAuthenticationError("The demo does not sign in to Entra.")


def local_settings(channel: LocalChannel, *changes: dict[str, Any]) -> Settings:
    base = {
        "teams": {"app_id": APP_ID, "tenant_id": TENANT_ID, "openid_url": channel.openid_url},
        "server": {"host": "127.0.0.1", "port": 0},
        "tokens": {"demo": {"secret": TOKEN}},
        "roles": {
            role: [{"id": USERS[key].object_id, "name": USERS[key].name} for key in keys]
            for role, keys in ROLES.items()
        },
        "worker": {"drain_seconds": 2},
    }
    return Settings.model_validate(reduce(merged, changes, base))


def kept_in(data: Path) -> dict[str, Any]:
    """The settings of a demo's store, and of the key of its checkpoints.

    Only a new store gets a new key: in a restored one, it would make the earlier checkpoints look forged.
    """
    store, key = data / "pawl.db", data / DEMO_KEY
    if not (key.exists() or store.exists()):
        key.touch(0o600)
        key.write_text(token_hex(32), "utf-8")
    trail = {"key": key.read_text("utf-8") if key.exists() else None, "checkpoint_seconds": 2}
    return {"store": {"path": store}, "trail": trail}


def local_edges(channel: LocalChannel, clock: Clock, routes: Sequence[web.RouteDef] = ()) -> Edges:
    return Edges(clock=clock, bot_credential=channel.credential, routes=routes, identities=NoIdentities)
