"""Sets and lifts silences."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta

from domain.errors import Refused
from domain.people import Person
from domain.record import Priority
from domain.silence import Silence, Silences, subject_of
from domain.text import duration
from store.change import Change
from store.jobs import JobKind
from store.records import Records

SILENCE_CHANGED = JobKind("silence.changed", "records")
ONLY = "all"
LONGEST = timedelta(days=30)
MOST = 100
INDEX_LAG = timedelta(minutes=1)
"""Open incidents are looked at again after this long, since a new one takes a moment to be listed."""


class Silencer:
    def __init__(self, records: Records) -> None:
        self._records = records

    async def stored(self) -> Silences | None:
        return await self._records.get(Silences, ONLY)

    async def read(self) -> Silences:
        return await self.stored() or self._empty()

    async def set(
        self, names: Mapping[str, str], length: timedelta, reason: str, by: Person, routes: Sequence[str] = ()
    ) -> Silence:
        """`names` holds one or more of `service`, `environment`, `cluster`, `namespace` and `rule`."""
        if not timedelta() < length <= LONGEST:
            raise Refused(f"A silence lasts from a second to {LONGEST.days} days.")
        only = {kind: name for kind, name in names.items() if kind != "service"}

        def apply(change: Change[Silences]) -> Silence:
            kept = {one.key: one for one in change.record.active(change.now)}
            silence = Silence(
                service=names.get("service", ""),
                only=only,
                until=change.now + length,
                reason=reason,
                by=by,
                routes=sorted(routes),
            )
            change.record.by_service = kept | {silence.key: silence}
            if len(change.record.by_service) > MOST:
                raise Refused(f"There are {MOST} silences already. Lift one first.")
            change.event("silenced", f"Silenced {silence.subject} for {duration(length)}: {reason}", by)
            _changed(change)
            return silence

        _, silence = await self._records.update(Silences, ONLY, apply, create=self._empty)
        return silence

    async def lift(self, names: Mapping[str, str], by: Person, may_lift: Callable[[Silence], bool]) -> None:
        subject = subject_of(names)

        def apply(change: Change[Silences]) -> None:
            named = [
                one
                for one in change.record.active(change.now)
                if one.subject.casefold() == subject.casefold()
            ]
            if not named:
                raise Refused(f"{subject} is not silenced. /silences lists those that are.")
            if not (lifted := list(filter(may_lift, named))):
                raise Refused(
                    f"The silence on {subject} holds beyond your routes, so a commander must lift it."
                )
            for one in lifted:
                del change.record.by_service[one.key]
            change.event("unsilenced", f"Lifted the silence on {subject}.", by)
            _changed(change)

        await self._records.update(Silences, ONLY, apply, create=self._empty)

    def _empty(self) -> Silences:
        return Silences(id=ONLY, created_at=self._records.clock())


def _changed(change: Change[Silences]) -> None:
    change.job(SILENCE_CHANGED, priority=Priority.HIGH)
    change.job(SILENCE_CHANGED, change.now + INDEX_LAG)
