"""The bot's own token, the keys that callers are checked against, and where cards would go."""

from collections.abc import Iterator
from functools import partial

from bot.doctor.check import Bench, Check, Doubt, Fault
from bot.settings import TeamsSettings
from clients.signing_keys import SigningKeys
from clients.teams import TeamsClient
from domain.routing import Channel
from pipelines.channels import Channels
from store.records import Records

INSTALL = (
    "Upload the zip from `pawl manifest` and add Pawl to a team, or mention it in a channel. If that changes "
    "nothing, check that the Azure Bot's endpoint is https://HOST/api/messages and its Teams channel is on."
)
LET_IN = (
    "Add Pawl to the team again, and to the channel itself if it is private or shared. "
    "Check the channel's id, its moderation and the tenant's app policies. Waiting cards then follow."
)


def teams_checks(bench: Bench) -> Iterator[Check]:
    teams, alerts = bench.settings.teams, bench.settings.alerts
    yield Check(
        "bot token",
        partial(_token, bench),
        "Check teams.app_id, teams.tenant_id and teams.client_secret, which may have expired."
        if teams.client_secret
        else f"Run this where the managed identity {teams.app_id} is assigned, such as in the container. "
        "For an app registration, set PAWL_TEAMS__CLIENT_SECRET.",
    )
    fix = "Let Pawl reach {} over HTTPS. Until it can, {} get 503."
    yield Check(
        "teams.openid_url",
        partial(_keys, bench, teams.openid_url),
        fix.format("the Bot Framework's signing keys", "clicks and commands"),
    )
    if alerts.entra_audiences:
        yield Check(
            "alerts.entra_openid_url",
            partial(_keys, bench, alerts.entra_openid_url),
            fix.format("Entra's signing keys", "Azure Monitor's alerts"),
        )


def channel_checks(teams: TeamsSettings, records: Records) -> Iterator[Check]:
    yield Check("channel", partial(_default_channel, records, teams.default_channel), INSTALL)
    named = {
        "teams.default_channel": teams.default_channel,
        "teams.stakeholders_channel": teams.stakeholders_channel,
    }
    named |= {f"teams.routes.{number}": route.channel for number, route in enumerate(teams.routes)}
    for key, channel in named.items():
        if channel:
            fix = "Add Pawl to that channel's team and mention it there, or correct the id."
            yield Check(key, partial(_named_channel, records, channel), fix)


async def _token(bench: Bench) -> str:
    teams = bench.settings.teams
    credential = bench.edges.bot_credential or bench.identities.bot(teams)
    await TeamsClient(bench.session, credential, str(teams.tenant_id)).token()
    return f"Got a Bot Framework token for {teams.app_id}."


async def _keys(bench: Bench, url: str) -> str:
    try:
        keys = await SigningKeys(bench.session, url, bench.edges.clock).fetch()
    except (LookupError, TypeError, ValueError):
        keys = {}
    if not keys:
        raise Fault("The reply names no signing key.", "Leave this key at its default, or check your proxy.")
    return f"Signing keys fetched: {len(keys)}."


async def _default_channel(records: Records, preferred: str | None) -> str:
    directory = await Channels(records).directory()
    channel = directory.choose(preferred)
    for lost in directory.lost(preferred, ()):
        if channel is None:
            raise Fault(_lost(lost, directory.channels[lost]), LET_IN)
        raise Doubt(f"{_lost(lost, directory.channels[lost])} Meanwhile cards go to {channel}.", LET_IN)
    if channel:
        return f"Cards go to {channel} unless a route matches."
    raise Fault("The bot knows no channel, so cards have nowhere to go.")


def _lost(name: str, channel: Channel) -> str:
    since = f" since {channel.lost_at:%Y-%m-%d %H:%M %Z} ({channel.reason})" if channel.lost_at else ""
    return f"The bot can no longer post in {name}{since}."


async def _named_channel(records: Records, channel: str) -> str:
    known = (await Channels(records).directory()).channels.get(channel)
    if known is None and "%" in channel:
        raise Fault(f"{channel} is still encoded as in a link.", "Write %3A as a colon and %40 as @.")
    if known is None:
        raise Doubt(f"The bot has not heard from {channel}.")
    if known.removed:
        raise Fault(_lost(channel, known), LET_IN)
    return f"The bot knows {channel}."
