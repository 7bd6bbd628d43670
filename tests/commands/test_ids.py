"""Which incident a command acts on, when it is sent in another's thread."""

import pytest


@pytest.fixture
async def thread(pawl):
    """INC-1's, while INC-2 is open too."""
    for service in ("cart", "search"):
        await pawl.alert(service, severity=3)
    await pawl.settle()
    return pawl.card("INC-1")["id"]


async def done_by_people(pawl, incident):
    return [one["text"] for one in (await pawl.get(f"/v1/incidents/{incident}"))["events"] if one["by"]]


@pytest.mark.parametrize(
    ("typed", "done"),
    [
        ("/resolve #2 disk was full", "Resolved. Cause: disk was full"),
        ("/resolve incident 2 - disk was full", "Resolved. Cause: disk was full"),
        ("/resolve (INC-2): disk was full", "Resolved. Cause: disk was full"),
        ("/resolve #2,disk was full", "Resolved. Cause: disk was full"),
        ("/resolve 2", "Resolved."),
        ("/note #2 restarted", "restarted"),
        ("/investigate #2 look at the cache", "Hint: look at the cache"),
        ("/ack please INC-2", "Acknowledged."),
        ("/severity 1 #2", "to Sev1."),
        ("/severity 2 1", "to Sev1."),
        ("/assign me #2", "Assigned to Commander."),
        ("/query INC-2 nonsense", "Refused a query"),
        ("/query nonsense 2", "Refused a query"),
    ],
)
async def test_an_id_goes_before_the_thread(pawl, thread, typed, done):
    await pawl.say("commander", typed, thread)
    assert done in (await done_by_people(pawl, 2))[0]
    assert await done_by_people(pawl, 1) == []


@pytest.mark.parametrize(
    ("typed", "done"),
    [
        ("/resolve 500 errors from the gateway", "Resolved. Cause: 500 errors from the gateway"),
        ("/resolve same as INC-2", "Resolved. Cause: same as INC-2"),
        ("/note 2 pods restarted", "2 pods restarted"),
        ("/severity 2", "Changed the severity from Sev3 to Sev2."),
    ],
)
async def test_a_number_within_text_is_no_id(pawl, thread, typed, done):
    await pawl.say("commander", typed, thread)
    assert (await done_by_people(pawl, 1), await done_by_people(pawl, 2)) == ([done], [])


async def test_an_id_in_doubt_changes_nothing(pawl, thread):
    for typed, answer in {
        "/resolve 2 disk was full": "Do you mean INC-2, or this thread's INC-1?",
        "/resolve #9 disk was full": "There is no incident INC-9",
        "/resolve INC-1 and INC-2": "one incident at a time",
    }.items():
        assert answer in await pawl.say("commander", typed, thread)
    assert await done_by_people(pawl, 1) == await done_by_people(pawl, 2) == []


async def test_a_refused_command_is_in_its_incidents_trail_and_counted_once(pawl, thread):
    for typed in ("/resolve", "/severity 2", "/reopen #2 it is back", "/resolve INC-9", "/kill x"):
        assert "commander role" in await pawl.say("member", typed, thread)
    assert await done_by_people(pawl, 1) == [
        f"Refused /{name}: not a commander." for name in ("resolve", "severity")
    ]
    assert "Member: Refused /reopen" in await pawl.say("member", "/timeline 2")
    await pawl.settle()
    assert "0 queries, 5 actions" in await pawl.say("member", "/stats")
