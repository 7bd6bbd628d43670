"""Whether someone is on call for the next two weeks, and whether the Entra groups can be read."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from bot.doctor.check import Bench, Check, Doubt
from clients.calendar import read_calendar
from clients.graph import Graph
from domain.rotation import Rota
from domain.text import counted

AHEAD = timedelta(days=14)
GAPS_NAMED = 3


def rotation_checks(bench: Bench, offline: bool = False) -> Iterator[Check]:
    for name, rotation in bench.settings.rotations.items():
        if not rotation.calendar:
            yield Check(f"rotations.{name}", partial(_rotation, bench, name), "Set an earlier start.")
        elif not offline:
            fix = "Check the feed's address, fill its gaps, and list its people, with known_as."
            yield Check(f"rotations.{name}", partial(_rotation, bench, name), fix)
    for name in bench.settings.pagerduty:
        fix = "Add a v3 webhook to https://HOST/v1/pagerduty, and set its secret as webhook_secret."
        yield Check(f"pagerduty.{name}", partial(_pagerduty, bench, name), fix)


def group_checks(bench: Bench) -> Iterator[Check]:
    for role in bench.settings.graph.groups:
        fix = "Check the group's id, and grant the identity the application permission GroupMember.Read.All."
        yield Check(f"graph.groups.{role}", partial(_group, bench, role), fix)


async def _rotation(bench: Bench, name: str) -> str:
    rotation, now = bench.settings.people().rotations[name], bench.edges.clock()
    if feed := bench.settings.rotations[name].calendar:
        entries = await read_calendar(bench.session, feed, rotation.zone, now, now + AHEAD)
        rotation.follow(Rota(id=name, created_at=now, entries=entries))
    strangers = list(dict.fromkeys(f"“{one.title}”" for one in rotation.unknown))[:GAPS_NAMED]
    unknown = f" None of its people is named in {', '.join(strangers)}." if strangers else ""
    if gaps := rotation.gaps(now, now + AHEAD):
        times = [
            f"{_at(one.start, rotation.zone)} to {_at(one.end, rotation.zone)}" for one in gaps[:GAPS_NAMED]
        ]
        raise Doubt(
            f"It has {counted(len(gaps), 'gap')} in the next two weeks, in which calls fall to the route's "
            f"commanders: {'; '.join(times)} ({rotation.zone}).{unknown}"
        )
    if unknown:
        raise Doubt(unknown.strip())
    return (
        f"It has no gap in the next two weeks. Now: {', '.join(one.name for one in rotation.on_call(now))}."
    )


def _at(time: datetime, zone: ZoneInfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M}"


async def _pagerduty(bench: Bench, name: str) -> str:
    if bench.settings.pagerduty[name].webhook_secret is None:
        raise Doubt("It has no webhook_secret, so an acknowledgement in PagerDuty will not stop the chain.")
    return "It has both secrets. They were not tried, since any event could page someone."


async def _group(bench: Bench, role: str) -> str:
    graph, teams = bench.settings.graph, bench.settings.teams
    own = bench.identities.of(graph.client_id) if graph.client_id else None
    credential = own or bench.edges.bot_credential or bench.identities.bot(teams)
    if not (members := await Graph(graph.url, bench.session, credential).members(graph.groups[role])):
        raise Doubt("The group has no users.", "Add people to it.")
    return f"It has {counted(len(members), 'user')}."
