"""The `/demo` routes: the channel as a web page, and the calls that the page makes."""

import json
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Protocol, TypeVar

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.console.rendering import CONTENT_TYPES
from bot.console.settings import LOOPBACK
from bot.demo.channel.board import Board
from bot.demo.channel.content import Json
from bot.demo.channel.directory import User
from bot.demo.channel.limits import MAX_BYTES, size_of
from domain.base import describe

STATIC = Path(__file__).parent / "static"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Scenario:
    """A button on the page. The text that `run` returns is shown to whoever pressed it."""

    name: str
    label: str
    description: str
    run: Callable[[], Awaitable[str | None]]


class Channel(Protocol):
    """What the page's visitor can do in the channel that serves it."""

    def messages(self) -> list[Json]: ...

    async def say(
        self, user: User, text: str, thread: str | None, *, channel: str, targeted: bool, personal: bool
    ) -> str: ...

    async def click(self, user: User, message: str, verb: str, data: Json | None) -> Json: ...

    async def submit(self, user: User, message: str, verb: str | None, data: Json | None) -> Json: ...


class Problem(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status = status
        self.detail = detail


class _Act(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    user: str


class _Say(_Act):
    text: str
    thread: str | None = None
    channel: str | None = None
    targeted: bool = False
    personal: bool = False


class _Submit(_Act):
    message: str
    data: Json | None = None


class _Click(_Submit):
    verb: str = Field(min_length=1)


Act = TypeVar("Act", bound=_Act)


class Page:
    def __init__(self, channel: Channel, board: Board, scenarios: Sequence[Scenario]) -> None:
        self._channel = channel
        self._board = board
        self._scenarios = {scenario.name: scenario for scenario in scenarios}
        self._files = {file.name: file for file in STATIC.iterdir() if file.suffix in CONTENT_TYPES}
        self._run = secrets.token_hex(4)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route(method, path, _guarded(handler))
            for method, path, handler in (
                ("GET", "/demo", self._file),
                ("GET", "/demo/", self._file),
                ("GET", "/demo/static/{name}", self._file),
                ("GET", "/demo/setup", self._setup),
                ("GET", "/demo/messages", self._messages),
                ("POST", "/demo/say", self._say),
                ("POST", "/demo/click", self._click),
                ("POST", "/demo/submit", self._submit),
                ("POST", "/demo/scenarios/{name}", self._scenario),
            )
        ]

    async def _file(self, request: web.Request) -> web.Response:
        file = self._files.get(request.match_info.get("name", "index.html"))
        if not file:
            raise Problem(404, "name: no such file")
        return web.Response(body=file.read_bytes(), content_type=CONTENT_TYPES[file.suffix], charset="utf-8")

    async def _setup(self, request: web.Request) -> web.Response:
        tenant = self._board.tenant
        return web.json_response(
            {
                "channel": tenant.home,
                "channels": [{"id": id, "name": name} for id, name in tenant.channels.items()],
                "users": [
                    {
                        "key": user.key,
                        "id": user.object_id,
                        "name": user.name,
                        "roles": user.roles_text,
                        "chat": user.chat_id,
                    }
                    for user in tenant.users.values()
                ],
                "scenarios": [
                    {"name": each.name, "label": each.label, "description": each.description}
                    for each in self._scenarios.values()
                ],
            }
        )

    async def _messages(self, request: web.Request) -> web.Response:
        tag = f'"{self._run}-{self._board.revision}"'
        if request.headers.get("If-None-Match") == tag:
            return web.Response(status=304, headers={"ETag": tag})
        return web.json_response(self._channel.messages(), headers={"ETag": tag})

    async def _say(self, request: web.Request) -> web.Response:
        say = await _read(request, _Say)
        user, channel = self._user(say), say.channel or self._board.tenant.home
        if say.thread:
            self._require_visible("thread", say.thread, user)
        if channel not in self._board.has_bot:
            raise Problem(404, "channel: no channel has this id")
        id = await self._channel.say(
            user, say.text, say.thread, channel=channel, targeted=say.targeted, personal=say.personal
        )
        return web.json_response({"id": id})

    async def _click(self, request: web.Request) -> web.Response:
        click = await _read(request, _Click)
        user = self._user(click)
        self._require_visible("message", click.message, user)
        return web.json_response(await self._channel.click(user, click.message, click.verb, click.data))

    async def _submit(self, request: web.Request) -> web.Response:
        submit = await _read(request, _Submit)
        user = self._user(submit)
        self._require_visible("message", submit.message, user)
        return web.json_response(await self._channel.submit(user, submit.message, None, submit.data))

    async def _scenario(self, request: web.Request) -> web.Response:
        scenario = self._scenarios.get(request.match_info["name"])
        if not scenario:
            raise Problem(404, f"name: must be one of {', '.join(self._scenarios)}")
        return web.json_response({"text": await scenario.run()})

    def _user(self, act: _Act) -> User:
        try:
            return self._board.tenant.user(act.user)
        except KeyError:
            raise Problem(400, f"user: must be one of {', '.join(self._board.tenant.users)}") from None

    def _require_visible(self, field: str, id: str, user: User) -> None:
        message = self._board.find(id)
        if not message or message.private_to not in (None, user.key):
            raise Problem(404, f"{field}: {user.key} can see no message with this id")


async def _read(request: web.Request, model: type[Act]) -> Act:
    try:
        act = model.model_validate_json(await request.text())
    except ValidationError as error:
        raise Problem(400, "; ".join(describe(error))) from None
    except (UnicodeError, LookupError):
        raise Problem(400, "body: must be JSON in UTF-8") from None
    except web.HTTPRequestEntityTooLarge:
        raise Problem(413, "body: too large") from None
    for field, value in act:
        if size_of(value) > MAX_BYTES:
            raise Problem(413, f"{field}: over Teams' limit of {MAX_BYTES:,} bytes as UTF-16")
    return act


def require_local(request: web.Request) -> None:
    """These routes act as any user, so no other site's page may reach them, even by rebinding its name."""
    host = request.host.lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if name not in LOOPBACK:
        raise Problem(403, "Host: the demo answers only at localhost or 127.0.0.1")
    if request.headers.get("Origin") not in (None, f"{request.scheme}://{host}"):
        raise Problem(403, "Origin: the demo answers only its own page")


def _guarded(handler: Handler) -> Handler:
    async def serve(request: web.Request) -> web.StreamResponse:
        try:
            require_local(request)
            response = await handler(request)
        except Problem as problem:
            response = _problem(problem.status, problem.detail)
        except (ConnectionError, aiohttp.ClientError, TimeoutError) as error:
            response = _problem(502, str(error) or "The bot did not answer in time.")
        response.headers.update(HEADERS)
        return response

    return serve


def _problem(status: int, detail: str) -> web.Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return web.Response(text=json.dumps(body), status=status, content_type="application/problem+json")
