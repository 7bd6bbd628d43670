"""Pages: the calls that reach for people outside the channel, in a personal chat or in PagerDuty."""

from datetime import datetime
from typing import Literal

from domain.base import Value
from domain.chain import Calling
from domain.people import Person
from domain.record import Record


class Attempt(Value):
    """What one step of a chain sent."""

    team: str = ""
    """The team that `/page` asked for. Empty for the record's own chain."""
    position: int
    at: datetime
    may_hurry: bool = False
    """Whether the next step is taken at once if this one reaches nobody."""
    failed: bool = False


class Chat(Value):
    """Where a personal card is."""

    channel: str
    """One whose service URL reaches the chat."""
    conversation: str
    activity: str


class Page(Attempt):
    """One personal card."""

    id: str
    to: Person
    why: str
    chat: Chat | None = None
    shown: str = ""
    """How the call stood when the card was last drawn. Empty while it waits for an answer."""


PagerState = Literal["trigger", "acknowledge", "resolve"]


class PagerAlert(Attempt):
    """An alert that Pawl keeps in step in PagerDuty."""

    service: str
    key: str
    wanted: PagerState = "trigger"
    sent: PagerState | None = None
    """What PagerDuty is known to have: it took that event, or reported that state."""
    given_up: PagerState | None = None
    sending: bool = False
    """Only one job sends at a time, so that events arrive in order."""


class PagedTeam(Calling):
    """Another team that someone has pulled into an incident."""

    by: Person
    since: datetime
    reason: str = ""
    called: list[Person] = []
    answered_by: Person | None = None


class Tally(Value):
    """How often an incident has called one person."""

    name: str
    calls: int = 0
    at_night: int = 0
    on_call: bool = False
    """Called as a rotation's person, and so still in charge of this incident after their shift."""


class Paged(Record):
    """A record whose chain can send personal cards."""

    pages: list[Page] = []
    """The latest."""

    def page(self, id: str) -> Page | None:
        return next((one for one in self.pages if one.id == id), None)

    def answer_to(self, page: Page) -> str:
        """Why the page needs no answer any more, in words. Empty while it does."""
        raise NotImplementedError

    def hurry(self, failed: Attempt, now: datetime) -> bool:
        """Makes the chain's next step due. False if the chain has moved on since that attempt."""
        raise NotImplementedError
