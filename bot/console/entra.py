"""Sign-in through Entra: Teams' token in the tab, and OpenID Connect in a browser."""

import asyncio
import json
from contextlib import suppress
from datetime import timedelta
from secrets import token_hex, token_urlsafe
from typing import Any
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from bot.console.cookies import Cookies, Expired
from bot.console.rendering import content_policy, render
from bot.console.settings import ConsoleSettings
from bot.console.sign_in import HOME, Viewer
from bot.settings import Settings
from clients.entra import claims_of
from clients.signing_keys import SigningKeys
from domain.base import shorten
from domain.clock import Clock
from domain.people import LONGEST_NAME, Person
from handlers.api.body import Problem
from manifest import TAB

SESSION = "session"
SCOPE = "access_as_user"
TIME_TO_SIGN_IN = timedelta(minutes=10)
TOKEN_SECONDS = 10
TEAMS_CDN = "https://res.cdn.office.net"
TEAMS_JS = f"{TEAMS_CDN}/teams-js/2.58.0/js/MicrosoftTeams.min.js"
TEAMS_JS_HASH = "sha384-sMo/EOqQPa1OCup2/VBRum7oFeOS22kvs8WGDc45xK53tUVZzFR5WwFYDUYN1LO4"
TEAMS_HOSTS = "https://teams.microsoft.com https://*.teams.microsoft.com https://*.cloud.microsoft"


def entra_sign_in(settings: Settings, session: aiohttp.ClientSession, clock: Clock) -> "Entra | None":
    if settings.console is None:
        return None
    tenant = str(settings.teams.tenant_id)
    keys = SigningKeys(session, settings.console.metadata_url(tenant), clock)
    return Entra(settings.console, tenant, str(settings.teams.app_id), keys, clock)


class Entra:
    def __init__(
        self, settings: ConsoleSettings, tenant: str, app: str, keys: SigningKeys, clock: Clock
    ) -> None:
        self._settings = settings
        self._tenant = tenant
        self._app = app
        self._keys = keys
        self._secret = settings.client_secret.get_secret_value() if settings.client_secret else ""
        self._cookies = Cookies(self._secret, settings.url.startswith("https:"), clock)
        self._endpoints = f"{settings.authority}/{tenant}/oauth2/v2.0"
        self.in_browser = bool(self._secret)

    def origin(self, request: web.Request) -> str:
        return self._settings.url

    def link(self, page: str) -> str:
        if self.in_browser:
            return f"{self._settings.url}{HOME}{page}"
        context = urlencode({"context": json.dumps({"subEntityId": page}, separators=(",", ":"))})
        return f"https://teams.microsoft.com/l/entity/{self._app}/{TAB}?{context}"

    def routes(self) -> list[web.RouteDef]:
        browser = [
            web.get(f"{HOME}sign-in", self._begin),
            web.get(f"{HOME}signed-in", self._finish),
            web.post(f"{HOME}sign-out", self._end),
        ]
        return [web.get(f"{HOME}tab", self._tab), *(browser if self.in_browser else [])]

    async def viewer(self, request: web.Request) -> Viewer:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            claims = await self._claims(token.strip(), self._settings.resource)
            if SCOPE not in str(claims.get("scp", "")).split():
                raise Problem(401, f"Teams' token lacks the scope {SCOPE}.")
            return Viewer(_person(claims))
        if not self.in_browser:
            raise Problem(401, "This console opens only in Teams, as Pawl's tab.")
        try:
            session = self._cookies.read(request, SESSION)
        except Expired:
            raise Problem(401, "Your session has expired.") from None
        if session is None:
            raise Problem(401, "You are signed out.")
        return Viewer(Person(id=session["id"], name=session["name"]), can_sign_out=True)

    async def _claims(self, token: str, *other_audiences: str) -> dict[str, Any]:
        audiences = [str(self._settings.client_id), *other_audiences]
        try:
            claims = await claims_of(token, self._keys, self._tenant, audiences, self._settings.authority)
        except PermissionError as error:
            raise Problem(401, f"Entra's token was refused: {error}.") from error
        if claims.get("tid") != self._tenant or not claims.get("oid"):
            raise Problem(401, "Entra's token names nobody of this tenant.")
        return claims

    async def _tab(self, request: web.Request) -> web.Response:
        """An empty frame, and the only page that Teams may embed. Its script fetches the others."""
        response = render("tab.html", title="Console", teams_js=TEAMS_JS, teams_js_hash=TEAMS_JS_HASH)
        response.headers.update(content_policy(TEAMS_JS, TEAMS_CDN, TEAMS_HOSTS))
        return response

    def _client(self) -> Any:
        from authlib.integrations.requests_client import OAuth2Session

        return OAuth2Session(
            str(self._settings.client_id),
            self._secret,
            token_endpoint_auth_method="client_secret_post",
            scope="openid profile",
            redirect_uri=f"{self._settings.url}{HOME}signed-in",
            code_challenge_method="S256",
        )

    async def _begin(self, request: web.Request) -> web.Response:
        wanted = request.query.get("next", "")
        is_own = wanted.startswith(HOME) and wanted.isascii() and wanted.isprintable() and len(wanted) < 1500
        state, secrets = token_hex(16), {"nonce": token_urlsafe(24), "code_verifier": token_urlsafe(48)}
        with self._client() as client:
            url, _ = client.create_authorization_url(f"{self._endpoints}/authorize", state, **secrets)
        response = _redirect(url)
        self._cookies.put(
            response, f"state-{state}", secrets | {"next": wanted if is_own else HOME}, TIME_TO_SIGN_IN
        )
        return response

    async def _finish(self, request: web.Request) -> web.Response:
        cookie, begun = f"state-{request.query.get('state')}", None
        with suppress(Expired):
            begun = self._cookies.read(request, cookie)
        if begun is None:
            raise Problem(
                401, f"That sign-in took too long, or did not begin in this browser at {self._settings.url}."
            )
        if "code" not in request.query:
            why = request.query.get("error_description") or request.query.get("error", "it gave no reason")
            raise Problem(401, f"Entra did not sign you in: {shorten(why, 300)}")
        token = await asyncio.to_thread(self._redeem, request.query["code"], begun["code_verifier"])
        claims = await self._claims(token)
        if claims.get("nonce") != begun["nonce"]:
            raise Problem(401, "Entra's token is for another sign-in.")
        response = _redirect(self._settings.url + begun["next"])
        lasts = timedelta(hours=self._settings.session_hours)
        self._cookies.put(response, SESSION, _person(claims).model_dump(), lasts)
        self._cookies.drop(response, cookie)
        return response

    def _redeem(self, code: str, verifier: str) -> str:
        from authlib.common.errors import AuthlibBaseError

        try:
            with self._client() as client:
                url = f"{self._endpoints}/token"
                return str(
                    client.fetch_token(url, code=code, code_verifier=verifier, timeout=TOKEN_SECONDS)[
                        "id_token"
                    ]
                )
        except AuthlibBaseError as error:
            raise Problem(
                401, f"Entra did not sign you in: {shorten(str(error.description or error.error), 300)}"
            ) from None
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise Problem(503, f"Entra gave no usable answer ({type(error).__name__}). Try again.") from None

    async def _end(self, request: web.Request) -> web.Response:
        response = web.json_response({})
        self._cookies.drop(response, SESSION)
        return response


def _person(claims: dict[str, Any]) -> Person:
    return Person(
        id=str(claims["oid"]).lower(), name=shorten(str(claims.get("name") or "Someone"), LONGEST_NAME)
    )


def _redirect(url: str) -> web.Response:
    return web.Response(status=303, headers={"Location": url})
