"""PagerDuty in both directions, against a stand-in, and the webhooks and routes for any other pager."""

import json

import aiohttp
import pytest
from standardwebhooks import Webhook

from bot.demo.channel import USERS
from bot.demo.pagerduty import LocalPagerDuty
from bot.demo.receiver import Receiver
from bot.demo.run import start_demo
from tests.support.on_call import FIRST, calls, chat, mentioned, on_call
from tests.support.running import text_of
from tests.support.waiting import eventually

CHAIN = [{"who": "phones", "how": "pagerduty", "wait_minutes": 5}, {"who": "payments"}]


@pytest.fixture
async def pagerduty():
    async with LocalPagerDuty() as stand_in:
        yield stand_in


@pytest.fixture
async def pawl(start, pagerduty):
    other = pagerduty.settings | {"webhook_secret": "another"}
    running = await start(
        **on_call({"chain": CHAIN}, pagerduty={"phones": pagerduty.settings, "other": other})
    )
    pagerduty.webhook_url = f"{running.bot.url}/v1/pagerduty"
    return running


def sent(pagerduty):
    return [one["event_action"] for one in pagerduty.events]


async def paged(pawl, **fields):
    id = await pawl.alert("payments", **fields)
    await pawl.settle()
    return id


@pytest.mark.parametrize("sends_keys", [True, False])
async def test_what_people_do_in_pagerduty_shows_in_teams_and_is_not_sent_back(pawl, pagerduty, sends_keys):
    pagerduty.sends_keys, id = sends_keys, await paged(pawl)
    [incident] = pagerduty.incidents
    assert mentioned(pawl.card(id)) == ["commander"]
    assert pawl.card(id)["id"] in pagerduty.events[0]["links"][0]["href"]
    assert await pagerduty.move(incident, "acknowledged") == 202
    await pawl.skip(minutes=20)
    assert "Acknowledged by Responder (in PagerDuty)" in pawl.shown(id)
    assert not chat(pawl, FIRST)
    await pagerduty.move(incident, "resolved")
    await pawl.settle()
    assert "Resolved by Responder" in pawl.shown(id)
    assert sent(pagerduty) == ["trigger"]


async def test_what_people_do_in_teams_shows_in_pagerduty_and_its_echo_changes_nothing(pawl, pagerduty):
    id = await paged(pawl)
    await pawl.click("member", id, "acknowledge")
    await pawl.settle()
    assert pagerduty.incidents[0].status == "acknowledged"
    assert "Acknowledged by Member" in pawl.shown(id)
    await pawl.say("commander", f"/resolve {id}")
    await pawl.skip(hours=1)
    assert sent(pagerduty) == ["trigger", "acknowledge", "resolve"]


async def test_a_new_call_wakes_someone_again_and_a_late_webhook_does_not_answer_it(pawl, pagerduty):
    id = await paged(pawl)
    await pagerduty.move(pagerduty.incidents[0], "acknowledged")
    await paged(pawl, rule="slower")
    assert calls(pawl, id) == [["commander"]]  # the cover is told to someone who can be mentioned
    await paged(pawl, rule="down", severity=0)
    assert [one.status for one in pagerduty.incidents] == ["resolved", "triggered"]
    for late in ("acknowledged", "resolved"):
        await pagerduty.report(pagerduty.incidents[0], late)
    assert (await pawl.get(f"/v1/incidents/{id}"))["state"] == "open"


async def test_pagerdutys_own_time_out_resolves_nothing_and_the_next_round_pages_again(pawl, pagerduty):
    id = await paged(pawl)
    await pagerduty.move(pagerduty.incidents[0], "resolved", agent=None)
    await pawl.skip(minutes=5)
    await pawl.skip(minutes=10)
    assert (await pawl.get(f"/v1/incidents/{id}"))["state"] == "open"
    assert sent(pagerduty) == ["trigger", "trigger"]


async def test_a_merge_resolves_the_alert(pawl, pagerduty):
    id = await paged(pawl)
    await pawl.say("commander", f"/merge {id} into {await pawl.alert('search', severity=3)}")
    await pawl.settle()
    assert [one.status for one in pagerduty.incidents] == ["resolved", "triggered"]


async def test_a_refused_page_goes_to_the_next_step_at_once(pawl, pagerduty):
    pagerduty.routing_key = "rotated"
    id = await paged(pawl)
    await pawl.settle()
    assert chat(pawl, FIRST)
    assert "phones could not be paged: PagerDuty answered 400. Going on" in "".join(pawl.replies(id))


async def test_the_chain_does_not_wait_for_an_outage_and_the_page_still_follows(pawl, pagerduty):
    pagerduty.failures = [429, *[503] * 200]
    await paged(pawl)
    assert not chat(pawl, FIRST)
    await pawl.settle(25)
    assert chat(pawl, FIRST)
    pagerduty.failures.clear()
    await pawl.skip(minutes=1)
    assert sent(pagerduty) == ["trigger"]


async def test_a_paged_teams_resolve_answers_only_its_page(pawl, pagerduty):
    id = await pawl.alert("search", severity=3)
    await pawl.say("commander", f"/page {id} phones is it you?")
    await pawl.settle()
    await pagerduty.move(pagerduty.incidents[0], "resolved")
    await pawl.skip(hours=1)
    assert "phones (Responder (in PagerDuty) answered)" in pawl.shown(id)
    assert ((await pawl.get(f"/v1/incidents/{id}"))["state"], sent(pagerduty)) == ("open", ["trigger"])


async def test_only_the_services_own_signature_counts(pawl, pagerduty):
    id = await paged(pawl)
    assert (await pawl.post("/v1/pagerduty", {"event": {}})).status == 401
    for secret, status in (("wrong", 401), ("another", 202)):
        pagerduty.secret = secret
        assert await pagerduty.report(pagerduty.incidents[0], "acknowledged") == status
    assert (await pawl.get(f"/v1/incidents/{id}"))["state"] == "open"


class Library(Receiver):
    async def receive(self, request):
        Webhook(self.secret).verify(await request.read(), dict(request.headers))
        return await super().receive(request)


async def test_another_pager_hears_of_each_change_and_answers_through_the_api(start):
    tokens = {
        "pager": {"secret": "p", "scopes": ["incidents:search"]},
        "reader": {"secret": "r", "scopes": ["read"]},
    }
    async with Library() as receiver:
        receiver.failures = [503]
        pawl = await start(tokens=tokens, incidents={"webhooks": {"pager": receiver.settings}})

        async def post(path, token="p", **body):
            return await pawl.post(
                f"/v1/incidents{path}",
                {"by": "Night shift"} | body,
                token=token,
                headers={"Idempotency-Key": json.dumps(body)},
            )

        for _ in range(2):
            id = (await post("", title="Search is down", severity=1, service="search")).json["id"]
            await post(f"/{id}/note", text="looking")
        assert (await post("", title="Cart is down", service="cart")).status == 403
        assert (await post(f"/{id}/acknowledge", "r")).status == 403
        assert (await post(f"/{id}/acknowledge", by=" ")).status == 422
        assert (await post("/INC-99/acknowledge")).status == 404
        answer = await post(f"/{id}/acknowledge", by=USERS["commander"].object_id)
        assert answer.json["acknowledged_by"] == {"id": "token:pager", "name": "Commander"}
        await post(f"/{id}/acknowledge")
        assert (await post(f"/{id}/resolve", cause="a full disk")).json["state"] == "resolved"
        await post(f"/{id}/resolve")
        await pawl.settle()
    heard = sorted(receiver.done.values(), key=lambda one: one["sequence"])
    assert [one["type"].removeprefix("incident.") for one in heard] == [
        "opened",
        "called",
        "note",
        "acknowledged",
        "resolved",
    ]
    assert [one["name"] for one in heard[1]["called"]] == ["Commander"]
    assert "Resolved by Night shift" in pawl.shown(id)


async def test_the_demo_pages_both_tiers_and_keeps_pagerduty_in_step(tmp_path):
    async with start_demo(tmp_path, {}, samples=False) as bot, aiohttp.ClientSession(bot.url) as session:

        async def post(path, body=None):
            return await (await session.post(f"/demo/{path}", json=body)).json()

        async def found(user, words):
            async def look():
                messages = await (await session.get("/demo/messages")).json()
                return [one for one in messages if one["private_to"] == user and words in text_of(one)]

            return (await eventually(look, 40))[0]

        await post("scenarios/page")
        await found("commander", "INC-1 · login · You are paged")
        await post("scenarios/pagerduty")
        await found(None, "Paging warehouse in PagerDuty")

        async def pagerduty_has(scenario, state):
            return state in (await post(f"scenarios/{scenario}"))["text"]

        await eventually(lambda: pagerduty_has("pagerduty-ack", "is acknowledged"))
        await found(None, "INC-2 · warehouse · Acknowledged by Responder")
        await post("say", {"user": "commander", "text": "/resolve INC-2"})
        await eventually(lambda: pagerduty_has("pagerduty-look", "is resolved"))
        page = await found("second-tier", "You are paged")
        await post("click", {"user": "second-tier", "message": page["id"], "verb": "acknowledge"})
        await found(None, "INC-1 · login · Acknowledged by Second tier")
