"""The console's routes, and what guards them all: sign-in, origin and headers."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel

from bot.console.pages import PAGES
from bot.console.pages.visit import Page, Visit
from bot.console.rendering import CONTENT_TYPES, content_policy, render
from bot.console.sign_in import HOME, SignIn, Viewer
from bot.health import Health
from bot.problems import as_problem, json_reply
from domain.references import kind_of
from domain.text import SECRET_HIDDEN
from handlers.api.body import Problem, parse_json, read_body
from handlers.buttons.button import Click, Target
from handlers.buttons.pressing import has_typed_a_secret, press
from handlers.services import Services

STATIC = Path(__file__).parent / "static"
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
TITLES = {401: "Sign in", 403: "Not for you to see", 404: "Not found", 503: "Pawl cannot answer now"}


class Press(BaseModel):
    verb: str
    data: dict[str, Any]


class Console:
    def __init__(self, pawl: Services, health: Health, sign_in: SignIn, role: str | None) -> None:
        self._pawl = pawl
        self._health = health
        self._sign_in = sign_in
        self._role = role
        self._files = {file.name: file for file in STATIC.iterdir()}

    def routes(self) -> list[web.RouteDef]:
        routes = [
            *(web.get(HOME + path, partial(self._page, page)) for path, page in PAGES.items()),
            web.get(HOME + "static/{name}", self._file),
            web.post(HOME + "press", self._press),
            *self._sign_in.routes(),
            web.get("/console{rest:(/.*)?}", self._elsewhere),
        ]
        return [web.route(one.method, one.path, partial(self._guard, one.handler)) for one in routes]

    async def _guard(self, handler: Handler | Any, request: web.Request) -> web.StreamResponse:
        """A change must come from the console's own script: no other site can send this origin, or JSON."""
        if request.method == "POST":
            own = self._sign_in.origin(request)
            if request.headers.get("Origin") != own or request.content_type != "application/json":
                raise Problem(403, f"Only the console's own pages, at {own}, may send this.")
            response = await handler(request)
        else:
            try:
                response = await handler(request)
            except Exception as error:
                response = self._failed(request, as_problem(error))
        for name, value in (HEADERS | content_policy()).items():
            response.headers.setdefault(name, value)
        return response

    async def _visit(self, request: web.Request) -> tuple[Viewer, Visit]:
        viewer = await self._sign_in.viewer(request)
        await self._pawl.on_call.roster.load()
        if self._role and not self._pawl.roles.belongs(viewer.person, self._role):
            raise Problem(403, f"The console needs the {self._role} role, which you do not have.")
        return viewer, Visit(self._pawl, self._health, viewer.person, request)

    async def _page(self, page: Callable[[Visit], Awaitable[Page]], request: web.Request) -> web.Response:
        viewer, visit = await self._visit(request)
        try:
            made = await page(visit)
        except web.HTTPSeeOther as other:
            return web.Response(status=other.status, headers={"Location": str(other.location)})
        except Exception as error:
            return self._failed(request, as_problem(error), viewer)
        return render(made.template, title=made.title, viewer=viewer, url=request.rel_url, **made.values)

    async def _press(self, request: web.Request) -> web.Response:
        _, visit = await self._visit(request)
        sent = Press.model_validate(parse_json(await read_body(request)))
        with suppress(ValueError):  # the button says what is wrong with its data
            if kind := kind_of(record := Target.model_validate(sent.data).record):
                await visit.find(kind, record)
        await press(self._pawl, sent.verb, Click(visit.person, sent.data))
        return json_reply({"detail": SECRET_HIDDEN if has_typed_a_secret(sent.data) else ""})

    async def _file(self, request: web.Request) -> web.Response:
        if (file := self._files.get(request.match_info["name"])) is None:
            raise Problem(404, "There is no such file.")
        kind, headers = CONTENT_TYPES[file.suffix], {"Cache-Control": "max-age=60"}
        return web.Response(body=file.read_bytes(), content_type=kind, charset="utf-8", headers=headers)

    async def _elsewhere(self, request: web.Request) -> web.Response:
        rest = request.match_info["rest"].strip("/")
        if rest in PAGES:
            return web.Response(status=303, headers={"Location": HOME + rest})
        viewer, _ = await self._visit(request)
        return self._failed(request, Problem(404, "There is no such page."), viewer)

    def _failed(self, request: web.Request, problem: Problem, viewer: Viewer | None = None) -> web.Response:
        signs_in = (
            problem.status == 401 and self._sign_in.in_browser and "Authorization" not in request.headers
        )
        return render(
            "problem.html",
            problem.status,
            title=TITLES.get(problem.status, "That cannot be shown"),
            detail=problem.detail,
            viewer=viewer,
            url=request.rel_url,
            sign_in_to=signs_in and (HOME if request.path.endswith("signed-in") else str(request.rel_url)),
        )
