"""A stand-in for Entra's v2.0 sign-in, which refuses what Microsoft's docs say that it refuses."""

import asyncio
import time
from base64 import urlsafe_b64encode
from contextlib import asynccontextmanager
from functools import cache
from hashlib import sha256
from secrets import token_urlsafe

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm
from yarl import URL

from bot.demo.channel import TENANT_ID, USERS

CLIENT_ID = "c1000000-0000-4000-8000-00000000c11e"
SECRET = "a-client-secret~with+odd/characters"


@cache
def key(name):
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Entra:
    def __init__(self, redirect_uri):
        self.url = ""
        self.redirect_uri = redirect_uri
        self.user = "commander"
        """Who signs in next."""
        self.claims = {}
        """Laid over the ID token's."""
        self.fault = None
        self.secret = SECRET
        self._codes = {}

    def token(self, user, signed_by="published", **changes):
        """As Teams' single sign-on gives it. A claim that is None is left out."""
        now = int(time.time())
        claims = {
            "aud": CLIENT_ID,
            "iss": f"{self.url}/{TENANT_ID}/v2.0",
            "tid": TENANT_ID,
            "oid": USERS[user].object_id,
            "name": USERS[user].name,
            "scp": "access_as_user",
            "nbf": now,
            "exp": now + 3600,
        } | changes
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, key(signed_by), "RS256", headers={"kid": "published"})

    async def metadata(self, request):
        if self.fault == "no keys":
            raise web.HTTPServiceUnavailable
        return web.json_response({"jwks_uri": f"{self.url}/{TENANT_ID}/discovery/v2.0/keys"})

    async def keys(self, request):
        published = RSAAlgorithm.to_jwk(key("published").public_key(), as_dict=True)
        return web.json_response({"keys": [published | {"kid": "published"}]})

    async def authorize(self, request):
        asked = request.query
        if (asked["client_id"], asked["redirect_uri"]) != (CLIENT_ID, self.redirect_uri):
            raise web.HTTPBadRequest(text="AADSTS50011: The redirect URI does not match.")
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        assert {"openid", "profile"} <= set(asked["scope"].split()), "`oid` and `name` need `profile`"
        answer = {"error": "access_denied", "error_description": "AADSTS50105: <b>Not assigned</b>."}
        if self.fault != "denied":
            answer = {"code": token_urlsafe()}
            self._codes[answer["code"]] = self.user, dict(asked)
        raise web.HTTPFound(URL(self.redirect_uri).with_query(answer | {"state": asked["state"]}))

    async def redeem(self, request):
        sent = await request.post()
        if self.fault == "hangs":
            await asyncio.sleep(1)
        if self.fault in ("fails", "garbled"):
            return web.Response(status=503 if self.fault == "fails" else 200, text="<html>Sorry</html>")
        if (sent["client_id"], sent["client_secret"]) != (CLIENT_ID, self.secret):
            return _refusal(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.")
        user, asked = self._codes.pop(sent["code"], (None, None))
        if asked is None or sent["redirect_uri"] != asked["redirect_uri"]:
            return _refusal(400, "invalid_grant", "AADSTS54005: The code was already redeemed.")
        challenge = urlsafe_b64encode(sha256(sent["code_verifier"].encode()).digest()).rstrip(b"=")
        if challenge.decode() != asked["code_challenge"]:
            return _refusal(400, "invalid_grant", "AADSTS501481: The verifier does not match.")
        token = self.token(user, **{"scp": None, "nonce": asked["nonce"]} | self.claims)
        return web.json_response({"token_type": "Bearer", "access_token": "opaque", "id_token": token})


def _refusal(status, error, description):
    return web.json_response({"error": error, "error_description": description}, status=status)


@asynccontextmanager
async def entra_server(redirect_uri):
    entra, app = Entra(redirect_uri), web.Application()
    app.add_routes(
        [
            web.get(f"/{TENANT_ID}/v2.0/.well-known/openid-configuration", entra.metadata),
            web.get(f"/{TENANT_ID}/discovery/v2.0/keys", entra.keys),
            web.get(f"/{TENANT_ID}/oauth2/v2.0/authorize", entra.authorize),
            web.post(f"/{TENANT_ID}/oauth2/v2.0/token", entra.redeem),
        ]
    )
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    entra.url = f"http://localhost:{runner.addresses[0][1]}"
    try:
        yield entra
    finally:
        await runner.cleanup()
