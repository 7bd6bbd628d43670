"""Which incident an alert joins, what the card lists, and what silences and merges reach."""

import pytest

from bot.demo.channel import CHANNEL_ID
from handlers.alerts.alertmanager import parse
from handlers.alerts.settings import AlertSettings
from tests.support.alertmanager import Sender
from tests.support.running import text_of
from tests.told.black_box import mentioned


@pytest.fixture
def sender(pawl):
    return Sender(pawl)


def calls(pawl, incident):
    """The replies in the incident's thread that mention the commander."""
    root = pawl.card(incident)["id"]
    replies = [one for one in pawl.sent() if one["thread"] == root and one["id"] != root]
    return [text_of(one) for one in replies if "commander" in mentioned(one["activity"])]


async def read(pawl, incident, *fields):
    record = await pawl.get(f"/v1/incidents/{incident}")
    return tuple(record[field] for field in fields)


async def test_production_does_not_join_stagings_acknowledged_incident(pawl, sender):
    staging = await sender.fire("Errors", env="staging")
    await pawl.click("member", staging, "acknowledge")
    production = await sender.fire("Errors", env="production")
    assert await read(pawl, production, "state", "environment") == ("open", "production")
    assert await read(pawl, staging, "state", "alert_count") == ("acknowledged", 1)
    assert pawl.shown(production).startswith("Sev1 · production · Errors")
    assert mentioned(pawl.card(production)["activity"]) == {"commander"}


async def test_the_card_names_the_hosts_that_still_fail(pawl, sender):
    hosts = [f"web-{letter}" for letter in "abcdefgh"]
    [incident] = set(await sender.send(*(sender.entry("Down", instance=host) for host in hosts)))
    assert "(8 firing)" in pawl.shown(incident)
    for host in hosts[:-1]:
        await sender.clear("Down", instance=host)
    assert [host for host in hosts if host in pawl.shown(incident)] == ["web-h"]


async def test_a_resolved_for_an_unknown_alert_opens_and_counts_nothing(pawl, sender):
    assert await sender.clear("Errors") == []
    await pawl.skip(minutes=5)
    assert (pawl.cards("INC-1"), (await pawl.get("/v1/incidents"))["items"]) == ([], [])
    assert await sender.fire("Errors") == "INC-1"


async def test_a_declared_incident_shows_its_first_alert_and_can_be_silenced(pawl, sender):
    await pawl.say("commander", "/declare Checkout is down sev1 checkout")
    assert await sender.fire("Errors", instance="web-a") == "INC-1"
    assert "Sev1 Errors · web-a" in pawl.shown("INC-1")
    await pawl.say("commander", "/silence checkout 2h we know")
    await pawl.skip(minutes=40)
    assert calls(pawl, "INC-1") == []
    assert "Silenced until" in pawl.shown("INC-1")
    await pawl.say("commander", "/unsilence checkout")
    await pawl.settle()
    assert (len(calls(pawl, "INC-1")), "Silenced until" in pawl.shown("INC-1")) == (1, False)


@pytest.mark.parametrize(
    ("names", "posted"),
    [
        ("env=staging", {"Errors production", "Disk production"}),
        ("rule=Disk", {"Errors production", "Errors staging"}),
        ("service=search", {"Errors production", "Errors staging", "Disk production", "Disk staging"}),
        ("errors env=staging", {"Errors production", "Disk production", "Disk staging"}),
    ],
)
async def test_a_silence_holds_only_what_it_names(pawl, sender, names, posted):
    await pawl.say("commander", f"/silence {names} 1h maintenance")
    incidents = {
        f"{rule} {env}": await sender.fire(rule, service=rule.lower(), env=env)
        for rule in ("Errors", "Disk")
        for env in ("production", "staging")
    }
    assert {name for name, incident in incidents.items() if pawl.cards(incident)} == posted
    await pawl.skip(minutes=61)
    await pawl.settle()
    assert all(mentioned(pawl.card(one)["activity"]) == {"commander"} for one in incidents.values())


async def test_a_silenced_rule_does_not_hold_another_in_the_same_incident(pawl, sender):
    await pawl.say("commander", "/silence rule=Disk 1h known")
    incident = await sender.fire("Disk")
    assert pawl.cards(incident) == []
    await sender.fire("Errors")
    assert pawl.shown(incident).startswith("Sev1 · Errors")
    assert "Sev1 Disk · silenced" in pawl.shown(incident)


async def test_a_silence_with_a_typo_says_so(pawl, sender):
    await sender.fire("Errors")
    assert "Did you mean checkout?" in await pawl.say("commander", "/silence chekout 2h deploying")


async def test_merged_alerts_go_on_in_the_target_until_all_have_resolved(start, either_store):
    pawl = await start(store=either_store)
    sender = Sender(pawl)
    target, source = await sender.fire("Errors"), await sender.fire("Slow", service="db", severity="sev0")
    await pawl.click("member", target, "acknowledge")
    await pawl.say("commander", f"/merge {source} into {target}")
    await pawl.until(lambda: calls(pawl, target) and "Sev0 Slow · db" in pawl.shown(target))
    await pawl.until(lambda: f"Merged into {target}" in pawl.shown(source))
    assert await read(pawl, target, "state", "severity", "firing_count") == ("open", 0, 2)

    assert await sender.fire("Locks", service="db") == target
    await sender.clear("Errors")
    await sender.clear("Locks", service="db")
    assert await read(pawl, target, "state", "firing_count") == ("open", 1)
    assert await sender.clear("Slow", service="db", severity="sev0") == [target]
    assert await read(pawl, target, "state") == ("resolved",)
    await pawl.skip(minutes=20)
    assert await sender.fire("Slow", service="db") not in (source, target)


async def test_merges_that_make_no_sense_are_refused(pawl, sender):
    for service in ("a", "b", "c"):
        await sender.fire("Errors", service=service)
    await sender.clear("Errors", service="c")
    assert "into itself" in await pawl.say("commander", "/merge INC-1 into INC-1")
    assert "INC-3 is resolved" in await pawl.say("commander", "/merge INC-1 into INC-3")
    assert "role" in await pawl.say("member", "/merge INC-1 into INC-2")
    await pawl.say("commander", "/merge INC-1 into INC-2")
    assert "INC-1 has been merged into INC-2" in await pawl.say("commander", "/merge INC-2 into INC-1")


async def test_an_alert_stored_under_its_format_1_key_still_gets_its_resolve(pawl, sender):
    payload = {"alerts": [sender.entry("Errors", env="production")]}
    [alert] = parse("alertmanager", payload, AlertSettings())
    before = alert.model_copy(update={"key": alert.former_key, "former_key": None, "environment": None})
    incident = await pawl.bot.services.incidents.intake.receive(before)
    assert await sender.fire("Errors", env="production") == incident
    assert await sender.clear("Errors", env="production") == [incident]
    assert await read(pawl, incident, "state", "alert_count") == ("resolved", 1)


async def test_a_resolve_from_before_a_flap_keeps_its_cause_as_a_note(pawl, sender):
    incident = await sender.fire("Errors")
    card = pawl.card(incident)["id"]
    await sender.clear("Errors")
    await sender.fire("Errors")
    data = {"record": incident, "revision": 0, "cause": "A full disk"}
    assert "kept as a note" in text_of(await pawl.channel.click("commander", card, "resolve", data))
    assert await read(pawl, incident, "state", "note_count") == ("open", 1)


async def test_a_second_resolve_does_not_mix_its_cause_with_the_first(pawl, sender):
    incident = await sender.fire("Errors")
    await pawl.say("commander", f"/resolve {incident} A full disk")
    await pawl.skip(minutes=5)
    await pawl.say("commander", f"/reopen {incident}")
    await pawl.settle()
    assert "A full disk" not in pawl.shown(incident)
    await pawl.skip(minutes=5)
    await pawl.say("commander", f"/resolve {incident} A leak")
    cause, cause_at, resolved_at = await read(pawl, incident, "cause", "cause_at", "resolved_at")
    assert (cause, cause_at) == ("A leak", resolved_at)


async def test_each_side_of_a_merge_calls_its_own_people(start):
    route = {"labels": {"environment": "production"}, "commanders": "approver", "channel": CHANNEL_ID}
    pawl = await start(teams={"routes": [route]})
    sender = Sender(pawl)
    staging, production = [await sender.fire("Errors", env=env) for env in ("staging", "production")]
    await pawl.click("member", staging, "acknowledge")
    await pawl.say("commander", f"/merge {production} into {staging}")
    await sender.fire("Down", env="production", severity="sev0")
    root = pawl.card(staging)["id"]
    told = [mentioned(one["activity"]) for one in pawl.sent() if one["thread"] == root and one["id"] != root]
    assert told == [{"approver-1", "approver-2"}] * 2
    assert pawl.shown(staging).startswith("Sev0 · production · Down")
    assert "Sev1 Errors · staging" in pawl.shown(staging)


async def test_a_declaration_survives_a_merge_into_a_silenced_incident(pawl, sender):
    await pawl.say("commander", "/silence checkout 1h known")
    target = await sender.fire("Errors")
    await pawl.say("commander", "/declare Customers cannot pay sev0")
    await pawl.say("commander", f"/merge INC-2 into {target}")
    await pawl.settle()
    assert mentioned(pawl.card(target)["activity"]) == {"commander"}
    await sender.clear("Errors")
    assert pawl.shown(target).startswith("Sev0 · Customers cannot pay")
    assert "Open until /resolve: Sev0 Customers cannot pay was declared" in pawl.shown(target)


async def test_a_reopening_gives_its_reason_and_claims_nothing_fires(pawl, sender):
    incident = await sender.fire("Errors")
    await sender.clear("Errors")
    await pawl.say("commander", f"/reopen {incident} still broken")
    await pawl.settle()
    [call] = calls(pawl, incident)
    assert "reopened it: still broken. Sev1 Errors is open." in call
