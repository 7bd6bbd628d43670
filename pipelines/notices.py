"""Posts a notice as the effect of a change to some other record."""

from collections.abc import Sequence
from functools import partial

from domain.notice import Notice, Tone
from domain.people import Person
from store.change import Change, R
from store.jobs import Job, JobHandler, JobKind
from store.records import Records

NOTICE = JobKind("notice", "records")


def post_notice(
    change: Change[R],
    about: str,
    tone: Tone,
    title: str,
    facts: dict[str, str],
    mention: Sequence[Person] = (),
) -> None:
    people = [person.model_dump() for person in mention]
    change.job(NOTICE, about=about, tone=tone, title=title, facts=facts, mention=people)


async def _create(records: Records, job: Job) -> None:
    notice = Notice(id=job.id, created_at=job.due, **job.args)
    await records.add(notice, lambda change: change.event("posted", notice.title))


def notice_jobs(records: Records) -> list[JobHandler]:
    return [JobHandler(NOTICE, partial(_create, records))]
