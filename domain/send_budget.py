"""Teams' rate limits, shared out so that an urgent card always finds room."""

from typing import NamedTuple

from domain.approval import Approval
from domain.record import Priority, Record

MARGIN = 0.4
"""Seconds added to every window: a send is counted here a little before Teams counts it."""
TENANT_PER_SECOND = 50
PACED_AFTER = 600
PACED_EDITS = 7
"""Past PACED_AFTER sends in an hour, edits slow to this many in 30 s, so that they never stop."""
POSTING_SECONDS = 15
"""Longer than a call to Teams can take."""
CLOCKS_DIFFER = 2
"""Seconds by which replicas may disagree. A send further ahead means that the clock has stepped back."""


class Share(NamedTuple):
    """A send waits while its channel has already had this many."""

    in_1s: int
    in_2s: int
    in_30s: int
    in_hour: int


NEW = {
    Priority.URGENT: Share(7, 8, 60, 1800),
    Priority.HIGH: Share(6, 7, 54, 1700),
    Priority.NORMAL: Share(6, 6, 50, 1600),
    Priority.LOW: Share(4, 4, 30, 1200),
}
EDIT = Share(5, 5, 42, 1450)
URGENT_EDIT = Share(7, 8, 57, 1750)
APPROVAL = Share(6, 7, 52, 1650)


def share_for(record: Record, priority: Priority, edit: bool = False) -> Share:
    """Approvals come by the hundred, so they leave room for the Sev1s and answers of their priority."""
    if isinstance(record, Approval) and priority is Priority.HIGH:
        return APPROVAL
    if not edit:
        return NEW[priority]
    return URGENT_EDIT if priority is Priority.URGENT else EDIT


class Posting(NamedTuple):
    """A new card on its way. Teams has no idempotent create, so two jobs must not both post it."""

    card: str
    job: str


def _wait(times: list[float], limit: int, window: float, now: float) -> float:
    return max(times[-limit] + window + MARGIN - now, 0) if len(times) >= limit else 0


class SendBudget(Record):
    """One record for the tenant, so that the limits hold across replicas."""

    kind = "budget"
    recent: dict[str, list[float]] = {}
    """For each channel, the times of the last half minute's sends."""
    minutes: dict[str, dict[int, int]] = {}
    """For each channel, the sends in each minute of the last hour."""
    paused_until: dict[str, float] = {}
    posting: dict[str, tuple[str, float]] = {}
    """For each new card, the job that is posting it, and since when."""

    def take(self, channel: str, share: Share, now: float, posting: Posting | None = None) -> float:
        """Counts a send and returns 0, or returns the seconds to wait."""
        self._rewind(now)
        recent = self.recent.get(channel, [])
        everywhere = sorted(time for times in self.recent.values() for time in times)
        wait = max(
            self.paused_until.get(channel, 0) - now,
            _wait(everywhere, TENANT_PER_SECOND, 1, now),
            _wait(recent, share.in_1s, 1, now),
            _wait(recent, share.in_2s, 2, now),
            self.shortage(channel, share, now),
            MARGIN if posting and self._posted_by_another(posting, now) else 0,
        )
        if wait == 0:
            self._forget(now)
            self.recent[channel] = sorted([*self.recent.get(channel, []), now])
            counts = self.minutes.setdefault(channel, {})
            counts[int(now // 60)] = counts.get(int(now // 60), 0) + 1
            if posting:
                self.posting[posting.card] = (posting.job, now)
        return wait

    def shortage(self, channel: str, share: Share, now: float) -> float:
        """The wait that the long windows impose. The short ones only space a burst out."""
        if self._ahead(now):
            return 0  # `take` will put the times right
        hour = sum(self._last_hour(channel, now).values())
        in_30s = PACED_EDITS if share == EDIT and hour >= PACED_AFTER else share.in_30s
        return max(
            _wait(self.recent.get(channel, []), in_30s, 30, now),
            60 - now % 60 if hour >= share.in_hour else 0,
        )

    def pause(self, channel: str, until: float) -> None:
        self.paused_until[channel] = max(until, self.paused_until.get(channel, 0))

    def release(self, posting: Posting) -> None:
        self.posting.pop(posting.card, None)

    def _posted_by_another(self, posting: Posting, now: float) -> bool:
        job, since = self.posting.get(posting.card, (posting.job, now))
        return job != posting.job and abs(now - since) < POSTING_SECONDS

    def _ahead(self, now: float) -> float:
        ahead = max((times[-1] for times in self.recent.values()), default=now) - now
        return ahead if ahead > CLOCKS_DIFFER else 0

    def _rewind(self, now: float) -> None:
        if step := self._ahead(now):
            self.recent = {channel: [time - step for time in times] for channel, times in self.recent.items()}
            self.paused_until = {channel: until - step for channel, until in self.paused_until.items()}

    def _last_hour(self, channel: str, now: float) -> dict[int, int]:
        first = (now - 3600 - MARGIN) // 60
        return {minute: count for minute, count in self.minutes.get(channel, {}).items() if minute >= first}

    def _forget(self, now: float) -> None:
        since = now - 30 - MARGIN
        self.recent = {
            channel: [time for time in times if time > since]
            for channel, times in self.recent.items()
            if times[-1] > since
        }
        self.minutes = {channel: kept for channel in self.minutes if (kept := self._last_hour(channel, now))}
        self.paused_until = {channel: until for channel, until in self.paused_until.items() if until > now}
        self.posting = {card: by for card, by in self.posting.items() if abs(now - by[1]) < POSTING_SECONDS}
