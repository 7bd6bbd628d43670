"""The Bot Connector API: what a bot calls to write to Teams, with Teams' refusals."""

import asyncio
import math
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.demo.channel.board import Board, Message
from bot.demo.channel.content import Json, unmatched_mentions
from bot.demo.channel.directory import TENANT_ID, is_chat
from bot.demo.channel.limits import MAX_BYTES, RateLimits, size_of
from domain.clock import Clock

Proceed = Callable[[], Awaitable[web.StreamResponse]]
Interceptor = Callable[[web.Request, Proceed], Awaitable[web.StreamResponse | None]]

ERRORS = {
    400: ("BadArgument", "The request is invalid."),
    401: ("Unauthorized", "Authorization has been denied for this request."),
    403: ("BotNotInConversationRoster", "The bot is not part of the conversation roster."),
    404: ("ConversationNotFound", "Conversation not found."),
    412: ("PreconditionFailed", "Precondition failed, please try again."),
    413: ("MessageSizeTooBig", "Message size too large."),
    429: ("Throttled", "Too many requests."),
}
MESSAGES = {
    "BotNotRegistered": "No registration found for this bot.",
    "BotDisabledByAdmin": "The tenant admin disabled this bot.",
    "ConversationBlockedByUser": "User blocked the conversation with the bot.",
    "InvalidBotApiHost": "Invalid bot api host.",
    "NotEnoughPermissions": "The bot does not have the permissions for this action.",
}
"""For the codes that share a status with one of those."""


class Refusal(Exception):
    def __init__(
        self, status: int, message: str = "", *, code: str = "", retry_after: float | None = None
    ) -> None:
        usual_code, usual_message = ERRORS.get(status, ("ServiceError", "The service failed."))
        self.status = status
        self.body = {
            "error": {"code": code or usual_code, "message": message or MESSAGES.get(code, usual_message)}
        }
        self.headers = {} if retry_after is None else {"Retry-After": f"{retry_after:g}"}


class Connector:
    def __init__(self, board: Board, clock: Clock) -> None:
        self._board = board
        self._limits = RateLimits(clock)
        self.token = secrets.token_urlsafe(24)
        self.calls = 0
        self.throttled = 0
        self.failures: deque[Refusal] = deque()
        self.without_app: set[str] = set()
        """The keys of users who have not installed the app. Only their `29:` id reaches them."""
        self.blocking: set[str] = set()
        """The keys of users who have blocked the bot."""
        self.interceptor: Interceptor | None = None
        self.answering = asyncio.Event()
        """Cleared, it makes every call hang until it is set again."""
        self.answering.set()

    def routes(self) -> list[web.RouteDef]:
        conversation = "/v3/conversations/{conversation}"
        return [
            web.route(method, path, self._guarded(handler))
            for method, path, handler in (
                ("POST", "/v3/conversations", self._create),
                ("POST", conversation + "/activities", self._send),
                ("POST", conversation + "/activities/{activity}", self._send),
                ("PUT", conversation + "/activities/{activity}", self._update),
                ("GET", conversation + "/members/{member}", self._member),
            )
        ]

    def _guarded(self, handler: Handler) -> Handler:
        async def serve(request: web.Request) -> web.StreamResponse:
            if not self.answering.is_set():
                await self.answering.wait()
                return web.Response(status=504)
            proceed = partial(self._answer, handler, request)
            response = await self.interceptor(request, proceed) if self.interceptor else None
            if response is None:
                response = await proceed()
            self.throttled += response.status == 429
            return response

        return serve

    async def _answer(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        try:
            if request.headers.get("Authorization") != f"Bearer {self.token}":
                raise Refusal(401)
            if self.failures:
                raise self.failures.popleft()
            return await handler(request)
        except Refusal as error:
            refusal = error
        except web.HTTPRequestEntityTooLarge:
            refusal = Refusal(413)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            refusal = Refusal(400, f"The body is malformed: {error!r}", code="BadSyntax")
        return web.json_response(refusal.body, status=refusal.status, headers=refusal.headers)

    async def _create(self, request: web.Request) -> web.Response:
        body = await request.json()
        data = body.get("channelData") or {}
        if (data.get("tenant", {}).get("id") or body.get("tenantId")) != TENANT_ID:
            raise Refusal(400, "The tenant id is missing or is another tenant's.")
        if "channel" in data:
            channel, _ = self._locate(data["channel"]["id"])
        elif len(body.get("members", [])) == 1 and (
            user := self._board.tenant.with_id(body["members"][0]["id"])
        ):
            channel = user.chat_id
            if user.key in self.without_app and body["members"][0]["id"] != user.id:
                raise Refusal(403, "Bot is not installed in user's personal scope.", code="BadArgument")
            if not body.get("activity"):
                self._admit(None)
                return web.json_response({"id": channel}, status=201)
        else:
            raise Refusal(400, "Name a channel, or exactly one member of the tenant.")
        message = self._post(request, channel, None, body["activity"])
        return web.json_response({"id": message.conversation, "activityId": message.id}, status=201)

    async def _send(self, request: web.Request) -> web.Response:
        activity = await request.json()
        channel, thread = self._locate(request.match_info["conversation"])
        if thread and (root := self._board.find(thread)) and root.deleted:
            raise Refusal(404)
        if activity.get("type") == "typing":
            self._admit(channel)
            return web.json_response({}, status=201)
        if "activity" in request.match_info and not thread and not is_chat(channel):
            thread = self._message(request, channel, None).thread
        return web.json_response({"id": self._post(request, channel, thread, activity).id}, status=201)

    async def _update(self, request: web.Request) -> web.Response:
        activity = await request.json()
        channel, thread = self._locate(request.match_info["conversation"])
        message = self._message(request, channel, thread)
        if message.user:
            raise Refusal(403, "A bot can edit only its own messages.", code="NotEnoughPermissions")
        self._accept(channel, activity)
        self._board.edit(message, activity)
        return web.json_response({"id": message.id})

    async def _member(self, request: web.Request) -> web.Response:
        self._locate(request.match_info["conversation"])
        self._admit(None)
        user = self._board.tenant.with_id(request.match_info["member"])
        if not user:
            raise Refusal(404, "Member not found in the conversation.", code="MemberNotFoundInConversation")
        address = f"{user.key}@example.com"
        details = {"email": address, "userPrincipalName": address, "tenantId": TENANT_ID, "userRole": "user"}
        return web.json_response(user.account | details)

    def _locate(self, conversation: str) -> tuple[str, str | None]:
        """The channel or chat, and the thread, that a conversation id names."""
        if self._board.tenant.chat_owner(conversation):
            return conversation, None
        channel, in_thread, thread = conversation.partition(";messageid=")
        if channel not in self._board.has_bot:
            raise Refusal(404)
        if not self._board.has_bot[channel]:
            raise Refusal(403)
        root = self._board.find(thread)
        if in_thread and not (root and root.conversation == conversation):
            raise Refusal(404)
        return channel, thread or None

    def _message(self, request: web.Request, channel: str, thread: str | None) -> Message:
        message = self._board.find(request.match_info["activity"])
        if (
            not message
            or message.deleted
            or message.channel != channel
            or thread not in (None, message.thread)
        ):
            raise Refusal(404, code="ActivityNotFoundInConversation")
        return message

    def _post(self, request: web.Request, channel: str, thread: str | None, activity: Json) -> Message:
        private_to = None
        if (owner := self._board.tenant.chat_owner(channel)) and owner.key in self.blocking:
            raise Refusal(403, code="ConversationBlockedByUser")
        if request.query.get("isTargetedActivity") == "true":
            recipient = self._board.tenant.with_id(activity.get("recipient", {}).get("id"))
            if not recipient:
                raise Refusal(400, "A targeted activity needs a member as its recipient.")
            private_to = recipient.key
        self._accept(channel, activity)
        return self._board.add(channel, thread, activity, private_to=private_to)

    def _accept(self, channel: str, activity: Json) -> None:
        if size_of(activity) > MAX_BYTES:
            raise Refusal(413)
        if activity.get("type") != "message" or not (activity.get("text") or activity.get("attachments")):
            raise Refusal(400, "An activity must be a message with text or attachments.", code="BadSyntax")
        if unmatched := unmatched_mentions(activity):
            raise Refusal(400, f"Mentions and entities do not match: {', '.join(sorted(unmatched))}")
        self._admit(channel)
        self.calls += 1

    def _admit(self, channel: str | None) -> None:
        if wait := self._limits.admit(channel):
            raise Refusal(429, retry_after=math.ceil(wait))
