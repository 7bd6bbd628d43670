"""Writes to Teams through the Bot Connector API. It makes one try; the worker retries."""

import json
import time
from typing import Any
from urllib.parse import quote

import aiohttp
from azure.core.credentials import AccessToken
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError
from pydantic import AliasPath, BaseModel, Field, ValidationError

from clients.failures import RETRY, CallFailed, Cause, Failure, of_error, of_status
from clients.metrics import TEAMS_CALLS

Json = dict[str, Any]

SCOPE = "https://api.botframework.com/.default"
TIMEOUT = aiohttp.ClientTimeout(total=10)
RENEW_SECONDS = 300
DEFAULT_RETRY_AFTER = 2.0
SHUT_OUT = ("BotNotInConversationRoster", "BotDisabledByAdmin", "ConversationBlockedByUser")
"""The codes of a 403 that is about the whole conversation."""


class TeamsError(CallFailed):
    """A failure that may pass: 412, 5xx, a time-out, a token that was not accepted."""

    def __init__(self, text: str, code: str = "", failure: Failure = RETRY) -> None:
        super().__init__(text, failure)
        self.code = code


class Throttled(TeamsError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"Teams asks for a pause of {seconds:g} s", failure=Failure("wait", False, seconds, "throttled")
        )
        self.seconds = seconds


class Removed(TeamsError):
    """The bot may not post in the channel, until someone lets it in again."""


class Forbidden(TeamsError):
    """A 403 that concerns one action, or passes by itself."""


class Missing(TeamsError):
    """The message or its conversation is gone."""


class Unacceptable(TeamsError):
    """Teams will never take this message."""


class _Refusal(BaseModel):
    code: str = Field(validation_alias=AliasPath("error", "code"), max_length=100)


def _error(failure: Failure, text: str) -> TeamsError:
    """Only an invalid message is hopeless: a 412, a stale token and most 403s pass by themselves."""
    if failure.cause == "throttled":
        return Throttled(failure.wait_seconds or DEFAULT_RETRY_AFTER)
    try:
        code = _Refusal.model_validate_json(text).code
    except ValidationError:
        code = ""
    kinds: dict[Cause, type[TeamsError]] = {
        "invalid": Unacceptable,
        "forbidden": Removed if code in SHUT_OUT else Forbidden,
        "missing": Missing,
    }
    kind = kinds.get(failure.cause, TeamsError)
    said = f"Teams answered {failure.status}: {text[:200]}"
    return kind(said, code or str(failure.status), failure if kind is Unacceptable else failure.retried())


class TeamsClient:
    def __init__(
        self, session: aiohttp.ClientSession, credential: AsyncTokenCredential, tenant: str, app_id: str = ""
    ) -> None:
        self._session = session
        self._credential = credential
        self._tenant = tenant
        self._sender = {"from": {"id": f"28:{app_id}"}} if app_id else {}
        self._token: AccessToken | None = None

    async def start_thread(self, service_url: str, channel: str, activity: Json) -> tuple[str, str]:
        """Returns the ids of the new conversation and of its first message."""
        place = {"channel": {"id": channel}, "tenant": {"id": self._tenant}}
        body = {"isGroup": True, "channelData": place, "activity": activity | self._sender}
        try:
            created = await self._call("POST", service_url, [], body)
        except Missing as error:  # here it can only be the channel
            raise Removed(str(error), error.code, error.failure) from error
        return created["id"], created["activityId"]

    async def edit(self, service_url: str, conversation: str, message: str, activity: Json) -> None:
        await self._call(
            "PUT",
            service_url,
            [conversation, "activities", message],
            activity | self._sender | {"id": message},
        )

    async def reply(
        self, service_url: str, conversation: str, activity: Json, only_to: str | None = None
    ) -> str:
        """Returns the message's id."""
        if only_to:
            activity = activity | {"recipient": {"id": only_to}}
        query = {"isTargetedActivity": "true"} if only_to else None
        sent = await self._call(
            "POST", service_url, [conversation, "activities"], activity | self._sender, query
        )
        return str(sent.get("id", ""))

    async def send_to(self, service_url: str, member: str, activity: Json) -> tuple[str, str]:
        """Posts in the member's personal chat, and returns the ids of that chat and of the message."""
        body = {
            "bot": self._sender.get("from"),
            "members": [{"id": member}],
            "channelData": {"tenant": {"id": self._tenant}},
        }
        chat = (await self._call("POST", service_url, [], body))["id"]
        alerting = activity | self._sender | {"channelData": {"notification": {"alert": True}}}
        return chat, (await self._call("POST", service_url, [chat, "activities"], alerting))["id"]

    async def member(self, service_url: str, conversation: str, member: str) -> Json:
        """Their `id`, `name` and `aadObjectId`. `member` is either of those ids."""
        return await self._call("GET", service_url, [conversation, "members", member], None)

    async def name_of(self, service_url: str, channel: str, member: str) -> str | None:
        name = (await self.member(service_url, channel, member)).get("name")
        return name if isinstance(name, str) else None

    async def token(self) -> str:
        if self._token is None or self._token.expires_on - time.time() < RENEW_SECONDS:
            self._token = await self._credential.get_token(SCOPE)
        return self._token.token

    async def _call(
        self,
        method: str,
        service_url: str,
        path: list[str],
        body: Json | None,
        query: dict[str, str] | None = None,
    ) -> Json:
        url = "/".join(
            [service_url.rstrip("/"), "v3/conversations", *(quote(part, safe="") for part in path)]
        )
        try:
            headers = {"Authorization": f"Bearer {await self.token()}", "Content-Type": "application/json"}
        except AzureError as error:
            raise TeamsError(f"Entra gave the bot no token: {error}") from error
        data = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode() if body else None
        try:
            async with self._session.request(
                method, url, params=query, data=data, headers=headers, timeout=TIMEOUT, allow_redirects=False
            ) as response:
                text = await response.text()
        except (aiohttp.ClientError, TimeoutError) as error:
            TEAMS_CALLS.labels("none").inc()
            raise TeamsError(
                f"Teams did not answer: {type(error).__name__}", failure=of_error(error)
            ) from error
        TEAMS_CALLS.labels(response.status).inc()
        if response.status < 300:
            return dict(json.loads(text or "{}"))
        failure = of_status(response.status, response.headers)
        if failure.cause == "sign-in":
            self._token = None
        raise _error(failure, text)
