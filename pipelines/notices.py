"""Posts a notice as the effect of a change to some other record."""

from collections.abc import Sequence

from pydantic import Field

from domain.notice import Notice, Tone
from domain.people import Person
from store.change import Change, R
from store.jobs import Job, JobKind, Payload
from store.records import Records


class NewNotice(Payload):
    about: str
    tone: Tone
    title: str
    facts: dict[str, str]
    mention: list[Person] = []
    channel: str | None = Field(None, exclude_if=lambda channel: channel is None)


NOTICE = JobKind("notice", "records", payload=NewNotice)


def post_notice(
    change: Change[R],
    about: str,
    tone: Tone,
    title: str,
    facts: dict[str, str],
    mention: Sequence[Person] = (),
) -> None:
    change.enqueue(NOTICE, NewNotice(about=about, tone=tone, title=title, facts=facts, mention=list(mention)))


async def create_notice(records: Records, job: Job) -> None:
    notice = Notice(id=job.id, created_at=job.due, **dict(NOTICE.read(job)))
    await records.add(notice, lambda change: change.event("posted", notice.title))
