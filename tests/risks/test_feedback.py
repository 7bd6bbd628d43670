import pytest

from bot.demo.local import NoIdentities
from tests.support.eventhouse import EventhouseServer
from tests.support.risks import SAFE, row
from tests.support.running import buttons_of

HELPED, DID_NOT, WITHDRAW = "action-helped", "action-did-not-help", "action-unrated"


@pytest.fixture(params=["store", "eventhouse"])
async def ward(request, open_ward, monkeypatch):
    if request.param == "store":
        yield await open_ward()
        return
    async with EventhouseServer() as server:
        monkeypatch.setattr(NoIdentities, "of", lambda self, client_id: server.credential)
        yield await open_ward(risks={"eventhouse": server.settings})


async def history_after(ward, *votes):
    """What the next risk's card says, after these votes on a risk that stays open."""
    await ward.send(row())
    for user, verb in votes:
        message = await ward.message()
        [data] = buttons_of(message, verb)
        await ward.pawl.channel.click(user, message["id"], verb, data)
        await ward.pawl.settle()
    await ward.send(row("ward-8"))
    return await ward.shown("RSK-2")


async def test_each_person_counts_and_an_open_risk_is_not_called_uncleared(ward):
    shown = await history_after(ward, ("member", HELPED), ("approver-1", HELPED), ("approver-2", HELPED))
    assert f"After {SAFE}, 1 risk is still open. People said it helped 3, and did not help 0." in shown


async def test_a_split_vote_shows(ward):
    shown = await history_after(ward, ("member", HELPED), ("approver-1", DID_NOT))
    assert "People said it helped 1, and did not help 1." in shown


async def test_a_person_withdraws_only_their_own_answer(ward):
    votes = [("member", HELPED), ("approver-1", DID_NOT), ("member", WITHDRAW), ("approver-2", WITHDRAW)]
    assert "People said it helped 0, and did not help 1." in await history_after(ward, *votes)


async def test_withdrawing_the_only_answer_leaves_none(ward):
    shown = await history_after(ward, ("member", HELPED), ("member", WITHDRAW))
    assert f"After {SAFE}, 1 risk is still open.\n" in shown
