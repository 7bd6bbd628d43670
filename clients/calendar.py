"""Reads on-call shifts from an iCalendar feed."""

import asyncio
from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import aiohttp
import icalendar
import recurring_ical_events
from pydantic import Field, SecretStr, field_validator
from pydantic_core import to_json

from clients.failures import GIVE_UP, CallFailed, of_error, of_status
from domain.base import Section, shorten
from domain.rotation import Entry

MAX_BYTES = 5_000_000
MAX_KEPT_BYTES = 300_000
MOST_ATTENDEES = 20
TIMEOUT = aiohttp.ClientTimeout(total=20)


class CalendarSettings(Section):
    url: SecretStr = Field(description="The feed's `https://` or `webcal://` address, which is a secret.")
    authorization: SecretStr | None = Field(
        None, description="The `Authorization` header, such as `GenieKey KEY` for Opsgenie."
    )
    refresh_minutes: float = Field(10, ge=1, le=1440, description="How often it is read.")

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: SecretStr) -> SecretStr:
        scheme, _, rest = url.get_secret_value().strip().partition("://")
        if not rest or scheme.lower() not in ("http", "https", "webcal", "webcals"):
            raise ValueError("must start with https:// or webcal://")
        return SecretStr(f"{'http' if scheme.lower() == 'http' else 'https'}://{rest}")


async def read_calendar(
    session: aiohttp.ClientSession, feed: CalendarSettings, zone: ZoneInfo, start: datetime, end: datetime
) -> list[Entry]:
    """Raises CallFailed."""
    headers = {"Authorization": feed.authorization.get_secret_value().strip()} if feed.authorization else {}
    try:
        async with session.get(feed.url.get_secret_value(), headers=headers, timeout=TIMEOUT) as response:
            if response.status != 200:
                raise CallFailed(f"the feed answered {response.status}", of_status(response.status))
            try:
                await response.content.readexactly(MAX_BYTES + 1)
            except asyncio.IncompleteReadError as whole:
                return await asyncio.to_thread(entries_in, whole.partial, zone, start, end)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise CallFailed(f"the feed did not answer ({type(error).__name__})", of_error(error)) from None
    raise CallFailed(f"the feed is larger than {MAX_BYTES // 10**6} MB", GIVE_UP)


def entries_in(feed: bytes, zone: ZoneInfo, start: datetime, end: datetime) -> list[Entry]:
    """The events of this period, repeats included. A day, or a time with no zone, is read in `zone`."""
    try:
        calendar = icalendar.Calendar.from_ical(feed)
        if calendar.name != "VCALENDAR":
            raise ValueError
        rules = [str(event.get("RRULE", "")) for event in calendar.walk("VEVENT")]
        if any(often in rule.upper() for rule in rules for often in ("SECONDLY", "MINUTELY")):
            raise CallFailed("the feed has an event that repeats more often than hourly", GIVE_UP)
        events = recurring_ical_events.of(calendar).between(start, end)
        entries = [_entry(one, zone) for one in events if str(one.get("STATUS")).upper() != "CANCELLED"]
    except CallFailed:
        raise
    except Exception:  # the libraries raise errors of many kinds for a damaged file
        raise CallFailed("the feed is not a whole iCalendar file", GIVE_UP) from None
    if len(to_json(entries)) > MAX_KEPT_BYTES:
        raise CallFailed(f"the feed has too many shifts in the next weeks: {len(entries):,}", GIVE_UP)
    return sorted((one for one in entries if one.start < one.end), key=lambda one: one.start)


def _entry(event: icalendar.Component, zone: ZoneInfo) -> Entry:
    def moment(at: date) -> datetime:
        at = at if isinstance(at, datetime) else datetime.combine(at, time())
        return at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC)

    invited = event.get("ATTENDEE", [])
    addresses = [str(one).lower() for one in (invited if isinstance(invited, list) else [invited])]
    return Entry(
        start=moment(event.decoded("DTSTART")),
        end=moment(event.decoded("DTEND")),
        title=shorten(" ".join(str(event.get("SUMMARY", "")).split()), 200),
        attendees=[one.removeprefix("mailto:")[:100] for one in addresses[:MOST_ATTENDEES]],
    )
