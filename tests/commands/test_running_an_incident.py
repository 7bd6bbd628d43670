import asyncio
import csv
import io
import json
from datetime import timedelta

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from bot.cli import app
from bot.demo.channel.content import cards_in
from domain.incident import Incident
from tests.support.card_checks import render
from tests.support.running import buttons_of, text_of
from tests.support.shop import investigated

HOSTILE = "[x](https://evil.example) <img src=x> # *b*"


async def test_from_first_alert_to_written_review(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path)
    thread = pawl.card(incident)["id"]

    async def type_in(text):
        return await pawl.say("commander", text, thread)

    assert f"{incident} · Sev1" in await pawl.say("member", "/incidents")
    await pawl.skip(minutes=2)
    assert "Acknowledged by Member" in text_of(await pawl.click("member", incident, "acknowledge"))
    assert "already acknowledged" in await type_in("/ack")
    assert "is Sev2" in await type_in("/severity 2")
    await type_in(f"/note {HOSTILE}")
    assert "Service pricing" in await type_in("/query latency Pricing")
    assert "not run" in await type_in("/query AppRequests | take 10")
    assert "not run" in await type_in('/query latency service="x\' or 1"')
    await pawl.click("member", incident, "hypothesis-right")
    assert "from pricing" in await type_in("/investigate pricing")
    await pawl.skip(minutes=20)
    assert "commander role" in text_of(await pawl.click("member", incident, "resolve"))
    await pawl.click("commander", incident, "resolve", cause="A loop")
    await pawl.settle()
    assert "No incident is open" in await pawl.say("member", "/incidents")
    assert "Commander: Ran the query latency" in await type_in("/timeline")

    reply = await pawl.request("GET", f"/v1/incidents/{incident}/review")
    assert reply.headers["Content-Type"].startswith("text/markdown")
    for review in (await type_in("/review"), reply.text):
        expected = [
            "Cause: A loop",
            "Pass 1 (rules), hypothesis 1, checkout, verified",
            "Marked right by Member",
            "Pass 2",
        ]
        assert all(text in review for text in [*expected, "latency (service=pricing", "Member: Acknowledged"])
    assert not any(tag in MarkdownIt().render(reply.text) for tag in ("<a ", "<img", "<em>"))

    stats = await pawl.say("member", "/stats 7d")
    for text in (
        "7 days: 1 incident",
        "acknowledge: 2 min",
        "accuracy: 100% (1 of 1",
        "second pass: 100%",
        "2 queries, 1 action",
    ):
        assert text in stats
    rendered = await render({message["id"]: cards_in(message["activity"])[0] for message in pawl.sent()})
    assert not any(one.errors for one in rendered.values())
    assert not any("evil" in link for one in rendered.values() for link in one.links)


async def test_an_unacknowledged_sev1_calls_its_routes_commanders_again(start):
    pawl = await start(teams={"routes": [{"match": ["payments"], "commanders": "approver"}]})
    ignored, taken, minor = [
        await pawl.alert(s, severity=n) for s, n in (("payments", 1), ("cart", 0), ("search", 2))
    ]
    await pawl.settle()
    assert "<at>Approver 1</at>" in pawl.shown(ignored)
    await pawl.click("member", taken, "acknowledge")
    for _ in range(5):
        await pawl.skip(minutes=10)
    assert ["<at>Approver 2</at>" in text for text in pawl.replies(ignored)] == [True] * 3
    assert pawl.replies(taken) == pawl.replies(minor) == []


@pytest.mark.parametrize("lifted", [False, True])
async def test_a_silence_records_alerts_and_shows_them_when_it_ends(pawl, lifted):
    await pawl.say("commander", "/silence Checkout 1h 30 min a migration")
    incident = await pawl.alert()
    await pawl.alert()
    await pawl.skip(minutes=80)
    assert pawl.cards() == []
    assert "silenced · 2 alerts" in await pawl.say("member", "/incidents")
    assert "by Commander: a migration" in await pawl.say("member", "/silences")
    await (pawl.say("commander", "/unsilence checkout") if lifted else pawl.skip(minutes=11))
    await pawl.settle()
    assert "2 alerts" in pawl.shown(incident)
    assert (await pawl.get(f"/v1/incidents/{incident}"))["investigation"]
    assert "No service is silenced" in await pawl.say("member", "/silences")


async def test_a_declared_incident_takes_its_services_alerts_and_waits_for_a_person(pawl, clock):
    await pawl.say("member", "/declare Orders are lost sev2 checkout")
    assert await pawl.alert(alert_id="a", severity=3) == "INC-1"
    await pawl.alert(alert_id="a", severity=3, resolved_at=clock())
    assert (await pawl.get("/v1/incidents/INC-1"))["state"] == "open"


async def test_an_old_resolve_button_does_not_close_a_reopened_incident(pawl):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    [old] = buttons_of(pawl.card(incident), "resolve")
    await pawl.say("commander", "/resolve 1")
    assert "open again" in await pawl.say("commander", "/reopen 1 it is back")
    await pawl.channel.click("commander", pawl.card(incident)["id"], "resolve", old)
    assert (await pawl.get(f"/v1/incidents/{incident}"))["state"] == "open"


async def test_the_trail_is_exported_for_a_range_and_cells_stay_text(pawl, clock, tmp_path):
    await pawl.alert(severity=3)
    await pawl.skip(hours=1)
    since = clock()
    await pawl.say("member", "/note 1 =HYPERLINK(1);é")
    await pawl.say("member", "/resolve 1")
    await pawl.say("commander", "/silence cart 1h why")
    await pawl.skip(hours=1)
    await pawl.say("member", "/ack 1")

    async def export(*options):
        arguments = ["export", "--data", str(tmp_path), "--since", since.isoformat(), *options]
        result = await asyncio.to_thread(
            CliRunner().invoke, app, [*arguments, "--until", str(since + timedelta(minutes=30))]
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    lines = [json.loads(line) for line in (await export()).splitlines()]
    assert [line["type"] for line in lines] == ["note", "command-refused", "silenced"]
    assert lines[0]["text"] == "=HYPERLINK(1);é"
    await export("-o", str(tmp_path / "trail.csv"))
    rows = list(csv.DictReader(io.StringIO((tmp_path / "trail.csv").read_text("utf-8-sig"))))
    assert (len(rows), rows[0]["text"], rows[0]["by_name"]) == (3, "'=HYPERLINK(1);é", "Member")


async def test_the_export_has_the_events_of_quiet_changes(pawl, clock, tmp_path):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    await pawl.skip(hours=1)
    since = clock().isoformat()
    await pawl.records.update(
        Incident, incident, lambda change: change.event("card-failed", "No."), quiet=True
    )
    arguments = ["export", "--data", str(tmp_path), "--since", since]
    result = await asyncio.to_thread(CliRunner().invoke, app, arguments)
    assert [json.loads(line)["type"] for line in result.stdout.splitlines()] == ["card-failed"]
