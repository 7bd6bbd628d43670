"""The demo's console, where the visitor is whoever they choose to be."""

from urllib.parse import unquote

from aiohttp import web

from bot.console.sign_in import Viewer
from bot.demo.channel import LocalChannel, page
from domain.people import Person
from handlers.api.body import Problem

COOKIE = "pawl_demo_user"


class ChosenUser:
    in_browser = True

    def __init__(self, channel: LocalChannel) -> None:
        self._channel = channel

    async def viewer(self, request: web.Request) -> Viewer:
        try:
            page.require_local(request)
        except page.Problem as refusal:
            raise Problem(refusal.status, refusal.detail) from None
        users = self._channel.tenant.users
        user = users.get(unquote(request.cookies.get(COOKIE, ""))) or next(iter(users.values()))
        return Viewer(
            Person(id=user.object_id, name=user.name),
            choices={key: one.name for key, one in users.items()},
            chosen=user.key,
        )

    def origin(self, request: web.Request) -> str:
        return str(request.url.origin())

    def link(self, page: str) -> str:
        return f"{self._channel.bot_url}/console/{page}"

    def routes(self) -> list[web.RouteDef]:
        return []
