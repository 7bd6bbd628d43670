from cards.risk import risk_card
from cards.risk_board import board_card
from domain.action import Progress
from domain.action_words import WORDS
from domain.risk import Risk
from tests.support.card_checks import assert_valid, render
from tests.support.risks import adviser, change, recommends, row
from tests.support.running import text_of

MARKUP = "[click](http://127.0.0.1/x) **now** {{DATE(2026-01-01T00:00:00Z)}}"


async def test_every_state_is_a_valid_card_that_says_its_state_in_words(open_ward, tmp_path):
    ward = await open_ward(model=True)
    await ward.send(change("ADD", 1, row(freeBeds=1)))
    waiting = await ward.pawl.records.require(Risk, "RSK-1")
    await ward.send(change("DELETE", 2))
    running, every = waiting.model_copy(deep=True), waiting.model_copy(deep=True)
    running.assessment.stages[5:], running.actions = [], []
    failed = running.model_copy(deep=True)
    failed.assessment.error = "the store is unavailable"
    every.actions = [
        waiting.actions[1].model_copy(
            update={"progress": Progress.before_format_2(state, state == "unknown")}
        )
        for state in WORDS.keys() - {"retrying"}
    ]
    cards = {
        "Duty Manager decides": risk_card(waiting),
        "Stage 6 of 14": risk_card(running),
        "Assessment failed": risk_card(failed),
        "may have taken effect": risk_card(every),
        "The risk has cleared": risk_card(await ward.pawl.records.require(Risk, "RSK-1")),
        "2 open risks": board_card([waiting, running], None),
    }
    for words, drawn in (await render(cards, tmp_path, width=380)).items():
        assert_valid(cards[words])
        assert drawn.errors == []
        assert words in drawn.text


async def test_the_longest_text_from_a_row_or_a_model_stays_text_and_fits(open_ward, models):
    long = MARKUP * 30
    advice = recommends(*(f"{n} {long}" for n in range(50))) | {"summary": long}
    advice["drivers"] = [{"fact": "F1", "text": MARKUP * 4}] * 50
    models.respond = adviser(RiskRecommendation=advice, RoutingExplanation={"explanation": long})
    ward = await open_ward(model=True)
    columns = {f"column{n}": long[:480] for n in range(30)}
    await ward.send(row(long[:200], riskType=long[:100], riskLevel=long[:40], observedFact=long, **columns))
    risk = await ward.pawl.records.require(Risk, "RSK-1")
    crowded = risk.model_copy(update={"actions": risk.actions * 5})
    cards = {
        "risk": risk_card(risk),
        "crowded": risk_card(crowded),
        "board": board_card([risk.model_copy(update={"id": f"RSK-{n}"}) for n in range(500)], None, 7),
    }
    assert "By the model" in text_of(cards["risk"])
    for name, drawn in (await render(cards)).items():
        assert_valid(cards[name])
        assert (drawn.errors, drawn.links) == ([], [])
        assert "**now** {{DATE(" in drawn.text
