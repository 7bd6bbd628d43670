"""Pawl and its baselines, each as a process that prints its address and serves until it is killed."""

import asyncio
import json
import sys
from types import SimpleNamespace
from typing import Any, cast

from aiohttp import web
from aiohttp.typedefs import Handler


async def _serve(handler: Handler) -> None:
    app = web.Application()
    app.router.add_post("/{path:.*}", handler)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()


async def bare() -> None:
    """Parses the JSON and nothing else."""

    async def handle(request: web.Request) -> web.Response:
        await request.json()
        return web.json_response({"incidents": ["INC-1"]}, status=202)

    await _serve(handle)


async def stock(openid_url: str) -> None:
    """botbuilder's cloud adapter: checks the token, runs a turn and stores nothing."""
    from botbuilder.core import ActivityHandler, CloudAdapterBase, TurnContext
    from botbuilder.schema import Activity, InvokeResponse
    from botframework.connector import auth

    from bot.demo.channel import APP_ID, TENANT_ID

    class Adapter(CloudAdapterBase):
        pass

    class Bot(ActivityHandler):
        async def on_invoke_activity(self, turn_context: TurnContext) -> InvokeResponse:
            card = {"type": "AdaptiveCard", "version": "1.5", "body": []}
            body = {"statusCode": 200, "type": "application/vnd.microsoft.card.adaptive", "value": card}
            return InvokeResponse(status=200, body=body)

    # The bot sends nothing, so the password is never used.
    auth.ChannelValidation.open_id_metadata_endpoint = openid_url
    credentials = auth.PasswordServiceClientCredentialFactory(APP_ID, "unused", TENANT_ID)
    adapter, bot = (
        Adapter(auth.BotFrameworkAuthenticationFactory.create(credential_factory=credentials)),
        Bot(),
    )

    async def handle(request: web.Request) -> web.Response:
        activity = Activity().deserialize(await request.json())
        reply = await adapter.process_activity(request.headers["Authorization"], activity, bot.on_turn)
        return web.json_response(reply.body, status=reply.status)

    await _serve(handle)


async def pawl(settings: dict[str, Any], openid_url: str, token: str) -> None:
    from bot.cli.process import calm_collector
    from bot.demo.channel import LocalChannel
    from bot.demo.channel.issuer import FixedCredential
    from bot.demo.local import local_edges, local_settings
    from bot.logs import configure_logs
    from bot.wiring import start_bot
    from domain.clock import system_clock

    configure_logs("warning", "console")
    channel = cast(LocalChannel, SimpleNamespace(openid_url=openid_url, credential=FixedCredential(token)))
    async with start_bot(local_settings(channel, settings), local_edges(channel, system_clock)) as bot:
        calm_collector()
        print(bot.url, flush=True)
        await asyncio.Event().wait()


async def unchained(**given: Any) -> None:
    """Pawl with no hashes, digests or checkpoints, which no setting allows."""
    from unittest.mock import patch

    from store.change import Change, event_key
    from store.checkpoints import Checkpoints

    def only_store(change: Change[Any], before: str) -> None:
        for event in change.events:
            change.put(event_key(event.number), event)

    with patch.object(Change, "seal", only_store), patch.object(Checkpoints, "note", lambda *_: None):
        await pawl(**given)


if __name__ == "__main__":
    servers: dict[str, Any] = {"bare": bare, "stock": stock, "pawl": pawl, "unchained": unchained}
    asyncio.run(servers[sys.argv[1]](**json.loads(sys.argv[2])))
