"""Who is on call, what they take over, and follow-ups."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cards.elements import Json, When, aside, banner, bold, box, card, fitted, heading, line
from cards.incident_answers import incident_row, silence_row
from domain.base import shorten
from domain.follow_up import FollowUp
from domain.incident import Incident
from domain.rotation import Shift
from domain.silence import Silence
from domain.text import counted


@dataclass(frozen=True)
class Duty:
    """A rotation as `/oncall` shows it."""

    name: str
    shifts: Sequence[Shift]
    """From now on. The last ends where Pawl stopped looking."""
    falls_to: str
    """Who is called in a gap."""
    covered: bool = False
    doubt: str = ""
    read_at: datetime | None = None

    def who(self, shift: Shift) -> str:
        return (
            shorten(", ".join(one.name for one in shift.people), 200)
            or f"nobody, so calls go to {self.falls_to}"
        )


def on_call_card(duties: Sequence[Duty], others: Sequence[tuple[str, str]] = ()) -> Json:
    """`others` are the roles that are called without a rotation, each with its people in words."""

    def draw(most: int) -> Json:
        roles = [line(bold(f"{name}: "), shorten(people, 300)) for name, people in others[:most]]
        left_out = max(len(duties) - most, 0) + max(len(others) - most, 0)
        return card(
            [
                heading("On call"),
                *map(_duty, duties[:most]),
                *roles,
                aside(f"and {left_out} more: /oncall TEAM shows one.") if left_out else None,
                aside("/cover @person 2h puts someone else on call.", spacing="Medium") if duties else None,
            ]
        )

    return fitted(draw, (30, 15, 8))


def _duty(duty: Duty) -> Json | None:
    now, *later = duty.shifts
    return box(
        line(bold(f"{duty.name}: "), duty.who(now), " (covering)" if duty.covered else None),
        line(f"Next: {duty.who(later[0])}", When("From", later[0].start), spacing="None")
        if later
        else aside("No hand-over is planned in the next weeks.", spacing="None"),
        line(duty.doubt, When("Last read", duty.read_at), color="Warning") if duty.doubt else None,
        spacing="Medium",
    )


def hand_over_card(
    rotation: str,
    until: datetime | None,
    incidents: Sequence[Incident],
    silences: Sequence[Silence],
    follow_ups: Sequence[FollowUp],
) -> Json:
    def draw(most: int) -> Json:
        def section(noun: str, command: str, total: int, rows: list[Json | None]) -> list[Json | None]:
            more = aside(f"and {total - most:,} more: see {command}") if total > most else None
            return [heading(counted(total, noun) if total else f"No {noun}s"), *rows, more]

        return card(
            [
                banner("accent", f"You are on call for {rotation}", When("Until", until)),
                *section(
                    "open incident", "/incidents", len(incidents), list(map(incident_row, incidents[:most]))
                ),
                *section(
                    "silence", "/silences", len(silences), [silence_row(one, 200) for one in silences[:most]]
                ),
                *section(
                    "open follow-up",
                    "/todos",
                    len(follow_ups),
                    [_follow_up(one, 200) for one in follow_ups[:most]],
                ),
            ]
        )

    return fitted(draw, (10, 5, 2))


def follow_ups_card(title: str, follow_ups: Sequence[FollowUp]) -> Json:
    def draw(level: tuple[int, int]) -> Json:
        most, room = level
        more = len(follow_ups) - most
        return card(
            [
                heading(title),
                *(_follow_up(one, room) for one in follow_ups[:most]),
                aside(f"and {more:,} more. /todos takes `mine`, a person or an incident.")
                if more > 0
                else None,
                aside(
                    "/done TODO-n closes one." if follow_ups else "/todo @person TEXT adds one.",
                    spacing="Medium",
                ),
            ]
        )

    return fitted(draw, ((25, 2000), (25, 400), (12, 400), (6, 400)))


def _follow_up(one: FollowUp, room: int) -> Json | None:
    state = f"done by {one.done_by.name}" if one.done_by else None
    about = " · ".join(filter(None, [one.owner.name, one.incident, state]))
    return box(line(bold(one.id), f"  {shorten(one.text, room)}"), aside(about, spacing="None"))
