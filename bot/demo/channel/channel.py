"""The stand-in as its callers see it: a server for the bot, and people who act in Teams."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aiohttp
from aiohttp import web

from bot.demo.channel.activities import bot_account, installation, place, speech
from bot.demo.channel.board import Board, Message, conversation_id
from bot.demo.channel.connector import Connector, Interceptor, Refusal
from bot.demo.channel.content import Json, button
from bot.demo.channel.directory import CHANNEL_ID, SAMPLE_TENANT, Tenant, User
from bot.demo.channel.issuer import FixedCredential, Issuer
from bot.demo.channel.page import Page, Scenario
from domain.clock import Clock, system_clock

REPLY_SECONDS = 15


class DeliveryError(ConnectionError):
    """The bot answered an activity with an HTTP error."""

    def __init__(self, status: int, body: Any) -> None:
        super().__init__(f"The bot answered {status}: {body}")
        self.status = status
        self.body = body


class LocalChannel:
    """A user is given as a `User` or as `Tenant.user` takes it.

    `send` returns whatever the bot answers; the senders built on it raise `DeliveryError` for an HTTP error.
    The bot may post to the tenant's first channel from the start, and to another once installed there.
    """

    def __init__(
        self, clock: Clock = system_clock, state_file: Path | None = None, tenant: Tenant = SAMPLE_TENANT
    ) -> None:
        self.tenant = tenant
        self._clock = clock
        self._board = Board(clock, state_file, tenant)
        self._issuer = Issuer()
        self._connector = Connector(self._board, clock)
        self.bot_token = self._connector.token
        self.credential = FixedCredential(self.bot_token)
        self.bot_url = ""
        self.service_url = ""
        self.openid_url = ""

    async def start(self) -> None:
        app = web.Application()
        app.add_routes([*self._issuer.routes(), *self._connector.routes()])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.service_url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/"
        self.openid_url = f"{self.service_url}openid/configuration"
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=REPLY_SECONDS))

    async def close(self) -> None:
        if self.service_url:
            await self._session.close()
            await self._runner.cleanup()
        self._board.close()

    def routes(self, scenarios: Sequence[Scenario] = ()) -> list[web.RouteDef]:
        """The `/demo` routes, to mount on the bot's own server."""
        return Page(self, self._board, scenarios).routes()

    def messages(self) -> list[Json]:
        """Every message, oldest first, as last edited."""
        return self._board.listing()

    # What people do in Teams

    async def install(self, channel: str = CHANNEL_ID, *, bot_url: str | None = None) -> None:
        await self._set_installed(channel, True, bot_url)

    async def uninstall(self, channel: str = CHANNEL_ID, *, bot_url: str | None = None) -> None:
        await self._set_installed(channel, False, bot_url)

    async def say(
        self,
        user: User | str,
        text: str,
        thread: str | None = None,
        *,
        channel: str = CHANNEL_ID,
        targeted: bool = False,
        personal: bool = False,
        bot_url: str | None = None,
    ) -> str:
        """Writes to the bot and returns the message's id. In a personal chat nobody mentions the bot."""
        user = self.tenant.user(user)
        if personal:
            channel, thread = user.chat_id, None
        elif thread:
            parent = self._message(thread)
            channel, thread = parent.channel, parent.thread
        self._board.has_bot.setdefault(channel, True)
        id = self._board.next_id()
        fields = place(conversation_id(channel, thread or id)) | speech(
            text, self.tenant, mention_bot=channel != user.chat_id
        )
        activity = self.activity("message", user, id=id, **fields)
        if targeted:
            activity["recipient"]["isTargeted"] = True
        self._board.add(
            channel, thread, activity, id=id, user=user.key, private_to=user.key if targeted else None
        )
        await self._deliver(activity, bot_url)
        return id

    async def click(
        self,
        user: User | str,
        message: str,
        verb: str,
        data: Json | None = None,
        *,
        bot_url: str | None = None,
    ) -> Json:
        """Presses an Action.Execute and returns the bot's reply.

        Data without a `record` is laid over that of the message's first button with this verb.
        """
        card = self._message(message)
        data = data or {}
        if "record" not in data:
            data = button(card.activity, verb).get("data", {}) | data
        value = {"action": {"type": "Action.Execute", "verb": verb, "data": data}, "trigger": "manual"}
        activity = self._from_card("invoke", user, card, name="adaptiveCard/action", value=value)
        return await self._deliver(activity, bot_url) or {}

    async def submit(
        self,
        user: User | str,
        message: str,
        verb: str | None,
        data: Json | None = None,
        *,
        bot_url: str | None = None,
    ) -> Json:
        """As `click`, from an old client that uses Action.Submit. With no verb, sends just `data`."""
        card = self._message(message)
        data = data or {}
        if verb:
            fallback = {} if "record" in data else button(card.activity, verb).get("fallback", {})
            data = fallback.get("data", {"verb": verb}) | data
        return await self._deliver(self._from_card("message", user, card, value=data), bot_url) or {}

    # The parts that those are made of

    def token(self, **claim_overrides: Any) -> str:
        """A Bot Framework token. A claim set to None is left out."""
        return self._issuer.token(self.service_url, claim_overrides)

    def activity(self, type: str, user: User | str, **fields: Any) -> Json:
        """An activity in the default channel; `fields` replace its top-level keys."""
        return {
            "type": type,
            "id": fields.get("id") or f"f:{self._board.next_id()}",
            "timestamp": self._clock().isoformat().replace("+00:00", "Z"),
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "locale": "en-US",
            "from": self.tenant.user(user).account,
            "recipient": bot_account(),
            **place(CHANNEL_ID),
            **fields,
        }

    async def send(
        self, activity: Json, token: str | None = None, *, bot_url: str | None = None
    ) -> tuple[int, Any]:
        """Posts to the bot. Returns the status, and the body as JSON, as text, or None if it is empty."""
        url = f"{(bot_url or self.bot_url).rstrip('/')}/api/messages"
        headers = {"Authorization": f"Bearer {self.token() if token is None else token}"}
        async with self._session.post(url, json=activity, headers=headers) as response:
            if response.content_type.endswith("json"):
                return response.status, await response.json(content_type=None)
            return response.status, await response.text() or None

    # Counters and controls for tests

    @property
    def calls(self) -> int:
        """Accepted posts and edits."""
        return self._connector.calls

    @property
    def throttled(self) -> int:
        """429s sent, injected ones included."""
        return self._connector.throttled

    @property
    def key_fetches(self) -> int:
        return self._issuer.key_fetches

    @property
    def interceptor(self) -> Interceptor | None:
        """`async (request, proceed)`, run for each Connector call.

        Return a response to send that, or None to let the call through. To lose the reply to a write
        that was accepted, `await proceed()` and then return an error.
        """
        return self._connector.interceptor

    @interceptor.setter
    def interceptor(self, hook: Interceptor | None) -> None:
        self._connector.interceptor = hook

    def fail_next(
        self, status: int, times: int = 1, retry_after: float | None = None, code: str = ""
    ) -> None:
        self._connector.failures.extend(
            Refusal(status, code=code, retry_after=retry_after) for _ in range(times)
        )

    def hang(self, hanging: bool = True) -> None:
        """Calls get no answer until this is called with False. Those still waiting then get a 504."""
        (self._connector.answering.clear if hanging else self._connector.answering.set)()

    def admit(self, channel: str, admitted: bool = True) -> None:
        """Lets the bot into a channel, or shuts it out, without telling it."""
        self._board.set_bot(channel, admitted)

    def block(self, user: User | str) -> None:
        """The user blocks the bot, so that nothing reaches their personal chat."""
        self._connector.blocking.add(self.tenant.user(user).key)

    def remove_personal_app(self, user: User | str) -> None:
        self._connector.without_app.add(self.tenant.user(user).key)

    def delete(self, message_id: str) -> None:
        self._board.delete(self._message(message_id))

    def rotate_key(self) -> None:
        """Signs with a new key from now on. The old one stays published."""
        self._issuer.rotate()

    def _message(self, id: str) -> Message:
        if message := self._board.find(id):
            return message
        raise LookupError(f"No message has the id {id!r}")

    def _from_card(self, type: str, user: User | str, card: Message, **fields: Any) -> Json:
        activity = self.activity(type, user, replyToId=card.id, **place(card.conversation), **fields)
        activity["channelData"] |= {"source": {"name": "message"}, "legacy": {"replyToId": card.id}}
        return activity

    async def _set_installed(self, channel: str, present: bool, bot_url: str | None) -> None:
        self._board.set_bot(channel, present)
        fields = installation(channel, "add" if present else "remove")
        await self._deliver(
            self.activity("installationUpdate", next(iter(self.tenant.users)), **fields), bot_url
        )

    async def _deliver(self, activity: Json, bot_url: str | None) -> Any:
        status, body = await self.send(activity, bot_url=bot_url)
        if status >= 400:
            raise DeliveryError(status, body)
        return body
