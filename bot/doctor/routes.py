"""Finds routes that are valid but cannot work: shadowed, calling nobody, or naming no channel."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from bot.doctor.check import Finding
from bot.settings import Settings
from domain.routing import Selector

CHANNEL_ID = re.compile(r"19:[^\s@]+@thread\.\w+")
ANY_SEVERITY = (0, 1, 2, 3, 4, None)


def route_findings(settings: Settings) -> list[Finding]:
    routes = settings.teams.routes
    if faults := list(_faults(settings)):
        return faults
    return [Finding("teams.routes", "ok", "Each can match, and has people to call.")] if routes else []


def _faults(settings: Settings) -> Iterator[Finding]:
    teams, routes, people = settings.teams, settings.teams.routes, settings.people()
    for number, route in enumerate(routes):
        key = f"teams.routes.{number}"
        if not people.most_members(route.commanders):
            detail = f"Its incidents call nobody: the role {route.commanders} has no members."
            yield Finding(f"{key}.commanders", "fail", detail, "List its members under [roles].")
        others = [one.channel for one in routes if not one.private] + [
            one.stakeholders_channel for one in routes
        ]
        if route.private and route.channel in (*others, teams.default_channel, teams.stakeholders_channel):
            detail = "It is private, but its channel has other uses, and all who are there see its cards."
            yield Finding(f"{key}.channel", "warn", detail, "Give it a private channel of its own.")
        hidden = {
            pattern: earlier
            for pattern in route.match
            if (earlier := shadows(routes[:number], route, pattern))
        }
        if hidden:
            first = ", ".join(f"teams.routes.{n}" for n in sorted(set().union(*hidden.values())))
            what = "anything" if hidden.keys() == set(route.match) else ", ".join(hidden)
            detail = f"It never gets {what}: it is shadowed by {first}."
            yield Finding(f"{key}.match", "warn", detail, "The first match wins, so put narrow routes first.")


def channel_id_findings(settings: Settings) -> Iterator[Finding]:
    """With no store to say which channels the bot knows, only an id's form can be checked."""
    teams = settings.teams
    named = {
        "teams.default_channel": teams.default_channel,
        "teams.stakeholders_channel": teams.stakeholders_channel,
    }
    named |= {f"teams.routes.{number}.channel": route.channel for number, route in enumerate(teams.routes)}
    for key, channel in named.items():
        if channel and not CHANNEL_ID.fullmatch(channel):
            fix = "Copy 19:...@thread.tacv2 from the channel's link. Write %3A as a colon and %40 as @."
            yield Finding(key, "warn", f"{channel} will do for the demo, but is no Teams channel's id.", fix)


def shadows(earlier: Sequence[Selector], later: Selector, pattern: str) -> set[int]:
    """The earlier selectors that between them take all that one of `later`'s patterns would. Or none."""
    wider = {
        number: one
        for number, one in enumerate(earlier)
        if _covers(one.match, pattern) and _asks_no_more_labels(one, later)
    }
    takers = set()
    for severity in later.severities or ANY_SEVERITY:
        taking = [n for n, one in wider.items() if severity in (one.severities or ANY_SEVERITY)]
        if not taking:
            return set()
        takers.add(taking[0])
    return takers


def _asks_no_more_labels(earlier: Selector, later: Selector) -> bool:
    asked = {label.casefold(): _listed(patterns) for label, patterns in later.labels.items()}
    return all(
        label.casefold() in asked and all(_covers(_listed(patterns), one) for one in asked[label.casefold()])
        for label, patterns in earlier.labels.items()
    )


def _covers(patterns: Sequence[str], narrow: str) -> bool:
    """Whether they match all that `narrow` does. Only a `*` can stand for another pattern's wildcard."""
    narrow = narrow.casefold()
    plain = re.sub(r"\[.*\]|[*?]", "\0", narrow)
    return any(
        wide == narrow or (fnmatchcase(plain, wide) and (plain == narrow or not re.search(r"[?\[]", wide)))
        for wide in map(str.casefold, patterns)
    )


def _listed(patterns: str | Sequence[str]) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
