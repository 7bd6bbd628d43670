"""Covers, hand-overs, calendar feeds and Entra groups, in the running bot and in `pawl doctor`."""

from datetime import timedelta

import pytest
from aiohttp import web

from bot.demo.channel import USERS
from bot.demo.local import local_edges, local_settings
from bot.doctor import examine
from tests.support.on_call import FIRST, SECOND, chat, mentioned, on_call, pages, person, rotation, serving
from tests.support.running import text_of

GROUP = "00000000-0000-4000-8000-0000000000a1"


async def test_a_hand_over_brings_the_routes_open_work_once(start, clock):
    clock.advance(minutes=60 - clock().minute)
    first = {"start": clock().date(), "hand_over": f"{clock():%H}:00", "hours": 2}
    settings = on_call(rotations={"payments": rotation(FIRST, "member", **first)})
    pawl = await start(**settings)
    await start(**settings)
    id = await pawl.alert("payments", severity=3)
    await pawl.alert("search", severity=3)
    for command in (f"/todo {id} me add an index", "/silence payouts 5h moving", "/silence search 5h other"):
        await pawl.say("commander", command)
    assert "payments: Approver 1\nNext: Member" in await pawl.say("member", "/oncall")
    await pawl.skip(hours=2)
    [brief] = await pawl.until(lambda: pages(pawl, "member"))
    for expected in ("You are on call for payments", "1 open incident", id, "payouts", "add an index"):
        assert expected in brief
    assert "search" not in brief


@pytest.mark.parametrize("typed", ["@Member 2h", "payments @Member for 2 hours", "@member 1h60m on Payments"])
async def test_a_cover_moves_the_pages_and_the_powers_and_ends_by_itself(start, typed):
    pawl, other = await start(**on_call()), await start(**on_call())
    await pawl.settle()
    assert "Member is on call for payments" in await pawl.say(FIRST, f"/cover {typed}")
    id = await other.alert("payments")
    await pawl.until(lambda: len(chat(pawl, "member")) == 2)
    assert mentioned(pawl.card(id)) == ["member"]
    assert "needs the commander role" in await other.say(FIRST, f"/assign {id} me")
    await pawl.say("member", f"/ack {id}")
    await pawl.skip(hours=2)
    assert "You are on call" in (await pawl.until(lambda: pages(pawl, FIRST)))[0]
    assert "needs the commander role" in await pawl.say("member", "/silence payments 1h no longer mine")
    assert "is resolved" in await pawl.say("member", f"/resolve {id}")


async def test_what_a_cover_refuses(start):
    pawl = await start(**on_call())
    for user, typed, said in [
        ("member", "me 2h", "own people and for commanders"),
        (FIRST, "me 2h tier-2", "own people and for commanders"),
        ("commander", "me 2h", "Which rotation: payments or tier-2?"),
        (FIRST, "@Member 2", "with its unit"),
        (FIRST, "@Member 2h from 6pm", "a cover starts now"),
        (FIRST, "@Member 90d", "to 30 days"),
        (FIRST, "@Nobody 2h", "needs a person"),
        (FIRST, "end", "Nobody is covering"),
    ]:
        assert said in await pawl.say(user, f"/cover {typed}")
    await pawl.say(FIRST, "/cover @Member 2h")
    assert "On call for payments: Approver 1" in await pawl.say(FIRST, "/cover end")


async def test_a_mention_with_only_a_teams_id_is_looked_up(start, teams):
    pawl = await start(**on_call())
    mention = {
        "type": "mention",
        "text": "<at>Member</at>",
        "mentioned": {"id": "29:member", "name": "Member"},
    }
    await teams.send(teams.activity("message", FIRST, text="/cover <at>Member</at> 2h", entities=[mention]))
    assert "is silenced" in await pawl.say("member", "/silence payments 1h mine now")


def calendar(*shifts):
    events = "".join(
        f"BEGIN:VEVENT\r\nUID:{n}\r\nDTSTART:{start:%Y%m%dT%H%M%SZ}\r\nDTEND:{end:%Y%m%dT%H%M%SZ}\r\n"
        f"SUMMARY:On Call - {name} - Payments\r\nEND:VEVENT\r\n"
        for n, (name, start, end) in enumerate(shifts)
    )
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{events}END:VCALENDAR\r\n"


@pytest.mark.parametrize("failure", [{"status": 503}, {"status": 401}, {"text": "<html>Sign in</html>"}])
async def test_a_feed_is_kept_while_it_is_down_over_a_restart_too(start, teams, clock, failure, tmp_path):
    now, day = clock(), timedelta(days=1)
    answer = {
        "text": calendar(
            ("Member", now - day, now + day),
            ("A. One", now + day, now + 2 * day),
            ("Stranger", now + 2 * day, now + 30 * day),
        )
    }

    async def serve(request):
        return web.Response(
            **answer if request.headers["Authorization"] == "GenieKey key" else {"status": 401}
        )

    async with serving(serve) as url:
        settings = on_call()
        settings["rotations"]["payments"] = {
            "people": [person("member"), person(FIRST, known_as="A. One")],
            "calendar": {"url": f"{url}/private/hidden-part", "authorization": "GenieKey key"},
        }
        pawl = await start(**settings)
        await pawl.settle()
        checked = local_settings(teams, settings, {"store": {"path": tmp_path / "pawl.db"}})
        found = {one.check: one for one in await examine(checked, local_edges(teams, clock))}
        assert found["rotations.tier-2"].status == "ok"
        assert found["rotations.payments"].status == "warn"
        assert "1 gap in the next two weeks" in found["rotations.payments"].detail
        assert "Stranger" in found["rotations.payments"].detail

        answer = failure
        await pawl.stop()
        pawl = await start(**settings)
        await pawl.skip(days=1)
        shown = await pawl.say("member", "/oncall payments")
        assert "payments: Approver 1" in shown
        assert "last known shifts" in shown
        assert "hidden-part" not in shown
        assert "You are on call" in pages(pawl, FIRST)[0]


class Graph:
    """Pages one member at a time, lists a nested group too, and gives no names."""

    def __init__(self, token, *keys):
        self.token, self.keys, self.status = token, list(keys), 200

    async def serve(self, request):
        assert request.path == f"/v1.0/groups/{GROUP}/transitiveMembers"
        if self.status != 200 or request.headers["Authorization"] != f"Bearer {self.token}":
            return web.Response(
                status=self.status if self.status != 200 else 401, headers={"Retry-After": "60"}
            )
        members = [
            ("group", USERS["commander"].object_id),
            *(("user", USERS[key].object_id) for key in self.keys),
        ]
        at = int(request.query.get("$skiptoken", 0))
        more = (
            {"@odata.nextLink": str(request.url.update_query({"$skiptoken": at + 1}))}
            if members[at + 1 :]
            else {}
        )
        value = [
            {"@odata.type": f"#microsoft.graph.{members[at][0]}", "id": members[at][1], "displayName": None}
        ]
        return web.json_response({"value": value} | more)


async def test_a_group_follows_graph_and_past_its_time_calls_but_does_not_approve(start, teams):
    graph = Graph(teams.bot_token, "member", SECOND)
    async with serving(graph.serve) as url:
        settings = {
            "graph": {"url": url, "groups": {"sre": GROUP}, "cache_minutes": 15},
            "roles": {"sre": [person(FIRST)]},
            "approvals": {"classes": {"reversible": {"role": "sre", "deadline_minutes": 600}}},
            "teams": {"routes": [{"commanders": "sre"}]},
        }
        pawl = await start(**settings)
        await pawl.settle()
        for _ in range(3):
            await pawl.post("/v1/escalations", {"title": "Refund", "details": "Refund 40 EUR"})
        await pawl.settle()
        assert "Member" in pawl.shown("APR-1")

        async def approves(user, id):
            return text_of(await pawl.click(user, id, "approve"))

        assert "cannot approve" in await approves("commander", "APR-1")
        graph.keys.remove(SECOND)
        await pawl.skip(minutes=5)
        assert "cannot approve" in await approves(SECOND, "APR-1")
        graph.status = 429
        await pawl.skip(minutes=10)
        assert "Approved" in await approves("member", "APR-1")

        await pawl.stop()
        pawl = await start(**settings)
        await pawl.skip(minutes=6)
        assert "cannot check the Entra group of sre" in await approves("member", "APR-2")
        assert "Approved" in await approves(FIRST, "APR-2")
        id = await pawl.alert(severity=1)
        await pawl.settle()
        assert mentioned(pawl.card(id)) == [FIRST, "member"]
        assert "is resolved" in await pawl.say("member", f"/resolve {id}")
        graph.status = 200
        await pawl.skip(minutes=1)
        assert "Approved" in await approves("member", "APR-3")
