"""Answers to messages. They are stored as jobs, so they wait their turn and survive a restart."""

from contextlib import suppress

from cards.elements import Json
from domain.base import Value, fingerprint
from domain.record import Priority
from handlers.teams.activity import Activity
from store.contract import ABSENT, Conflict, Write
from store.jobs import JobKind, P, Payload
from store.records import Records

DONE = "done"


class Address(Value):
    service_url: str
    conversation: str
    only_to: str | None = None


class Answer(Payload):
    address: Address
    card: Json


ANSWER = JobKind("answer", "cards", payload=Answer)


def address_of(activity: Activity, private: bool = False) -> Address:
    """A native slash command is always answered privately."""
    only_to = activity.sender.id if activity.recipient.targeted or (private and activity.channel) else None
    return Address(service_url=activity.service_url, conversation=activity.conversation, only_to=only_to)


def message_key(activity: Activity) -> str:
    """The same when Teams sends a message again."""
    return fingerprint(activity.conversation, activity.id or "", activity.text or "", repr(activity.value))


async def already_answered(records: Records, key: str) -> bool:
    return await records.store.get(f"message:{key}", DONE) is not None


async def answer(records: Records, key: str, address: Address, card: Json) -> None:
    await once_for(records, f"message:{key}", ANSWER, Answer(address=address, card=card))


async def once_for(records: Records, partition: str, kind: JobKind[P], payload: P) -> None:
    """Adds a job, unless this partition has had one."""
    now = records.clock()
    job = kind.job(partition, payload, now, Priority.HIGH)
    with suppress(Conflict):
        await records.store.commit(partition, [Write(DONE, now.isoformat().encode(), ABSENT)], [job])
