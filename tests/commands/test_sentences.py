"""Without its slash, a command runs only if it is shaped like one."""

import pytest

from handlers.commands.sentences import reads_as_sentence
from handlers.commands.table import COMMANDS
from handlers.commands.words import split_word

BY_NAME = {command.name: command for command in COMMANDS}

SENTENCES = """
resolve this by deleting old WAL files?
resolve this by deleting old WAL files
resolve the DNS issue first
resolve?
resolve INC-42?
resolve INC-42 once the deploy is done
resolve INC-42 by deleting old WAL files
resolve 3 of the alerts
Resolve doesn't work for me
reopen if it comes back
reopen INC-42 tomorrow
reopen INC-42, I think
ack?
ack is what you type to take it
ack this when you can
ack INC-42 if you have time
kill ops-agent if it keeps doing this?
kill ops-agent if it keeps doing this
kill ops-agent is a bad idea
kill ops-agent or leave it running
kill ops-agent would be my vote
kill it with fire
resume ops-agent after lunch
resume ops-agent when the fix lands
demote ops-agent, maybe
silence is golden
silence checkout for 2h if it keeps flapping
silence checkout 2h?
unsilence checkout once the migration is done
severity 1 seems too high
severity is wrong here
assign this to whoever is on call tonight
assign @Ada if she is around
investigate why this is so slow
investigate later
declare victory and go home
declare a sev1 if it gets worse
note that the database is slow too
note anything odd?
"""
COMMAND_SHAPED = """
ack
ACK!
ack 42
ack INC 42.
ack, on it
ack INC-42 looking
resolve
resolve #42
resolve INC-42 disk was full
resolve INC-42 it was a bad deploy
resolve INC-42: in-memory cache filled up
resolve INC-42 see https://wiki.example/page?id=4
resolve "the disk fills if nobody looks"
reopen 42 it is back
kill ops-agent
kill ops-agent because it pays twice
kill ops-agent it's paying twice
resume ops-agent fixed
severity 1
severity INC-42 to sev 1
severity p0 #42
assign me
assign this to @Ada Lovelace
note restarted the pods, call the vendor if it recurs
investigate
investigate pricing
declare Checkout is down
declare checkout is down p1 checkout
silence checkout for 1h 30 min during the migration
silence checkout environment=staging 90 minutes load test
"""


def asks(message):
    word, rest = split_word(message)
    pattern = BY_NAME[word.casefold().rstrip(",?!")].slashless
    return pattern is not None and reads_as_sentence(word, rest, pattern)


@pytest.mark.parametrize("message", SENTENCES.strip().splitlines())
def test_a_sentence_asks_first(message):
    assert asks(message)


@pytest.mark.parametrize(
    "message",
    [
        *COMMAND_SHAPED.strip().splitlines(),
        *(one.example.lstrip("/") for one in COMMANDS if one.name not in ("did", "update")),
    ],
)
def test_a_command_needs_no_slash(message):
    assert not asks(message)


@pytest.mark.parametrize("message", ["did INC-42 recover", "did INC-42 failed over the database"])
def test_did_needs_its_slash_since_its_shape_is_that_of_a_question(message):
    assert asks(message)


async def test_a_sentence_changes_nothing_until_it_is_sent_with_the_slash(pawl):
    incident = await pawl.alert(severity=3)
    await pawl.settle()
    thread, before = pawl.card(incident)["id"], await pawl.get("/v1/incidents/1")
    for user in ("member", "commander"):
        answer = await pawl.say(user, "resolve this by deleting old WAL files?", thread)
        assert "Did you mean to run /resolve?" in answer
    assert (await pawl.get("/v1/incidents/1"))["events"] == before["events"]
    assert "Sev3" in await pawl.say("member", "status?", thread)
    assert "is resolved" in await pawl.say("commander", answer.partition("slash: ")[2], thread)


async def test_teams_slash_menu_counts_as_the_slash(pawl):
    await pawl.alert(severity=3)
    await pawl.say("commander", "resolve 1 by deleting old WAL files", targeted=True)
    assert (await pawl.get("/v1/incidents/1"))["cause"] == "by deleting old WAL files"
