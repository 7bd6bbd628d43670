"""A Sev1 finds whoever is on call: in a personal chat, then in the second tier, or through PagerDuty."""

from datetime import date
from functools import partial

from bot.demo.alerts import azure_alert
from bot.demo.channel import USERS, Scenario, User
from bot.demo.channel.directory import SECOND_TIER, STAKEHOLDERS_ID
from bot.demo.pagerduty import LocalPagerDuty
from bot.demo.story import Stage, Story

QUICK_SECONDS = 15


def _rotation(user: User) -> dict[str, object]:
    return {"people": [{"id": user.object_id, "name": user.name}], "start": date(2024, 1, 1)}


def _chain(minutes: float) -> list[dict[str, object]]:
    return [{"who": "shop", "wait_minutes": minutes}, {"who": "second-tier", "wait_minutes": 10}]


async def _fire(stage: Stage, service: str, rule: str, then: str) -> str:
    status, reply = await stage.call("/v1/alerts/azure-monitor", azure_alert(service, rule=rule))
    return (
        f"{reply['incidents'][0]}: {then}" if status == 202 else f"Pawl answered {status}: {reply['detail']}."
    )


async def on_call_story(stage: Stage) -> Story:
    pagerduty = await stage.stack.enter_async_context(LocalPagerDuty())

    async def page() -> str:
        pagerduty.webhook_url = f"{stage.channel.bot_url}/v1/pagerduty"
        return await _fire(
            stage, "warehouse", "Orders are not being picked", "it pages the PagerDuty stand-in."
        )

    async def look() -> str:
        shown = [f"{one.title.partition(' [')[0]} is {one.status}" for one in pagerduty.incidents[-3:]]
        return f"In the PagerDuty stand-in, {'; '.join(shown) or 'there is no incident'}."

    async def acknowledge() -> str:
        for incident in [one for one in pagerduty.incidents if one.status == "triggered"]:
            await pagerduty.move(incident, "acknowledged")
        return await look()

    unanswered = (
        f"it pages Commander's personal chat. Leave it for {QUICK_SECONDS} s, "
        f"then act as {SECOND_TIER.name} and open their chat."
    )
    return Story(
        settings={
            "rotations": {"shop": _rotation(USERS["commander"]), "second-tier": _rotation(SECOND_TIER)},
            "pagerduty": {"warehouse": pagerduty.settings},
            "teams": {
                "stakeholders_channel": STAKEHOLDERS_ID,
                "routes": [
                    {"match": ["login"], "chain": _chain(QUICK_SECONDS / 60)},
                    {"match": ["warehouse"], "chain": [{"who": "warehouse", "how": "pagerduty"}, *_chain(2)]},
                    {"chain": _chain(2)},
                ],
            },
        },
        scenarios=[
            Scenario(
                "page",
                "Page the on-call",
                f"Unanswered for {QUICK_SECONDS} s, a Sev1 reaches the second tier.",
                partial(_fire, stage, "login", "Sign-ins are failing", unanswered),
            ),
            Scenario("pagerduty", "Page PagerDuty", "A Sev1 goes to a PagerDuty stand-in.", page),
            Scenario("pagerduty-ack", "Acknowledge in PagerDuty", "Its webhook tells Pawl.", acknowledge),
            Scenario("pagerduty-look", "Look at PagerDuty", "Shows what the stand-in has.", look),
        ],
    )
