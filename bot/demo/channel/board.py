"""The messages of every conversation, and their copy on disk."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from bot.demo.channel.activities import place
from bot.demo.channel.content import Json
from bot.demo.channel.directory import SAMPLE_TENANT, Tenant, is_chat
from domain.clock import Clock


@dataclass
class Message:
    id: str
    thread: str
    channel: str
    """A channel's id, or a personal chat's."""
    activity: Json
    time: str
    user: str | None
    """Who wrote it; None for the bot."""
    private_to: str | None
    edits: int = 0
    deleted: bool = False

    @property
    def conversation(self) -> str:
        return conversation_id(self.channel, self.thread)


def conversation_id(channel: str, thread: str) -> str:
    return channel if is_chat(channel) else f"{channel};messageid={thread}"


class Board:
    def __init__(self, clock: Clock, state_file: Path | None, tenant: Tenant = SAMPLE_TENANT) -> None:
        self.tenant = tenant
        self._clock = clock
        if state_file:
            state_file.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(state_file or ":memory:", isolation_level=None)
        self._db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, body TEXT NOT NULL);"
            "CREATE TABLE IF NOT EXISTS channels (id TEXT PRIMARY KEY, has_bot INTEGER NOT NULL);"
        )
        rows = self._db.execute("SELECT id, body FROM messages ORDER BY id")
        self._messages = {str(id): Message(**json.loads(body)) for id, body in rows}
        self._last_id = max(map(int, self._messages), default=0)
        self.has_bot: dict[str, bool] = {tenant.home: True} | dict(self._db.execute("SELECT * FROM channels"))
        """For each channel that exists, whether the bot may post there."""
        self.revision = 0

    def close(self) -> None:
        self._db.close()

    def set_bot(self, channel: str, present: bool) -> None:
        self.has_bot[channel] = present
        self._db.execute("REPLACE INTO channels VALUES (?, ?)", (channel, present))

    def next_id(self) -> str:
        """Milliseconds since 1970, as in Teams, moved on where two would be the same."""
        self._last_id = max(self._last_id + 1, int(self._clock().timestamp() * 1000))
        return str(self._last_id)

    def add(
        self,
        channel: str,
        thread: str | None,
        activity: Json,
        *,
        id: str | None = None,
        user: str | None = None,
        private_to: str | None = None,
    ) -> Message:
        id = id or self.next_id()
        if owner := self.tenant.chat_owner(channel):
            private_to = owner.key
        message = Message(id, thread or id, channel, activity, self._clock().isoformat(), user, private_to)
        self._messages[id] = message
        self._save(message)
        return message

    def edit(self, message: Message, activity: Json) -> None:
        message.activity = activity
        message.edits += 1
        self._save(message)

    def delete(self, message: Message) -> None:
        message.deleted = True
        self._save(message)

    def find(self, id: str) -> Message | None:
        """The message with this id, even if it has been deleted."""
        return self._messages.get(id)

    def listing(self) -> list[Json]:
        return [
            {
                "id": message.id,
                "thread": message.thread,
                "activity": {"conversation": place(message.conversation)["conversation"]} | message.activity,
                "channel": message.channel,
                "time": message.time,
                "from_bot": message.user is None,
                "user": message.user,
                "private_to": message.private_to,
                "edits": message.edits,
            }
            for message in self._messages.values()
            if not message.deleted
        ]

    def _save(self, message: Message) -> None:
        self.revision += 1
        self._db.execute("REPLACE INTO messages VALUES (?, ?)", (int(message.id), json.dumps(vars(message))))
