"""Questions in an incident's thread, later readings, and the chart."""

import shutil

import pytest

from bot.demo.channel.content import nodes
from bot.demo.incident_story import SLOW_CHECKOUT
from bot.demo.model_server import HttpError, ModelServer
from bot.demo.shop import Fault, write_telemetry
from tests.support.running import text_of
from tests.support.shop import investigated
from tests.support.tools import program


async def ask(pawl, question, user="member"):
    return await pawl.say(user, question, pawl.card("INC-1")["id"])


@pytest.fixture
async def deployed(start, demo_shop):
    program("git")
    pawl = await start(repositories=await demo_shop.open(), telemetry={"folder": demo_shop.folder})
    await pawl.post("/v1/alerts/azure-monitor", await demo_shop._simulate(SLOW_CHECKOUT))
    await pawl.settle()
    return pawl


async def test_the_card_charts_the_symptom_and_keeps_the_first_hypothesiss_evidence(deployed):
    [chart] = [node for node in nodes(deployed.card("INC-1")) if node.get("type") == "Chart.Line"]
    symptom, *marks = chart["data"]
    assert symptom["values"][-1]["y"] > 2 * symptom["values"][0]["y"]
    assert {"Onset", "checkout"} <= {mark["legend"].split()[0] for mark in marks}
    assert "█" in text_of(chart["fallback"])
    first = (await deployed.get("/v1/incidents/INC-1"))["hypotheses"][0]
    [evidence] = [text_of(node) for node in nodes(deployed.card("INC-1")) if node.get("id") == "check-1"]
    [commit] = first["blame"]["commits"]
    assert all(
        part in evidence for part in (commit["subject"], commit["author"], first["check"]["kql"][:200])
    )


async def test_questions_get_answers_from_queries_that_are_shown_and_change_nothing(deployed):
    before = await deployed.get("/v1/incidents/INC-1")
    assert "Deployed: checkout" in await ask(deployed, "Did anything deploy?")
    still = await ask(deployed, "is it still failing")
    assert ("is not back to normal" in still, "Ran timeline" in still) == (True, True)
    why = await ask(deployed, "why is checkout slow?")
    assert ("checkout calls pricing far more often" in why, "AppRequests" in why) == (True, True)
    assert "No allowed query fits" in await ask(deployed, "what is for lunch?")
    assert "Did you mean to run /resolve" in await ask(deployed, "resolve this?", "commander")
    assert await deployed.get("/v1/incidents/INC-1") == before


async def test_questions_in_other_words(deployed):
    assert "symptom began at about" in await ask(deployed, "when did it start?")
    assert "Ran timeline" in await ask(deployed, "is pricing ok?")
    shipped = await ask(deployed, "should I roll back?")
    assert "Deployed: checkout" in shipped
    assert "That was after the symptom began. The last before it was checkout" in shipped
    why = await ask(deployed, "why is storefront slow?")
    assert why.index("checkout calls pricing") < why.index("little change")
    assert "No source has a service named billing" in await ask(deployed, "why is billing slow?")
    for question in ("why is it slow?", "is cpu high?", "did anything deploy?", "is this still going on?"):
        assert "No source has" not in await ask(deployed, question)


async def test_after_a_fix_queries_and_passes_read_up_to_now_and_say_so(start, clock, tmp_path):
    pawl, incident = await investigated(start, clock, tmp_path, Fault("exception"))
    await pawl.skip(minutes=30)
    assert "cannot tell" in await ask(pawl, "is it still failing?")
    write_telemetry(tmp_path / "telemetry", clock(), None)
    assert "looks normal" in await ask(pawl, "is it still failing?")
    assert f"to {clock():%H}:" in await ask(pawl, "/query failed-requests", "commander")
    await ask(pawl, "/investigate", "commander")
    await pawl.settle()
    assert "Nothing abnormal" in pawl.shown(incident)
    assert " · pass 2 · read " in pawl.shown(incident)


@pytest.mark.parametrize(
    ("choice", "quotes", "expected"),
    [
        (["cpu", "drop-table"], True, "It is short of CPU."),
        (["cpu"], False, "its quote is not in the results"),
        (None, True, "picked by their descriptions (no model)"),
    ],
)
async def test_a_model_picks_only_allowed_queries_and_must_quote_them(
    start, clock, tmp_path, choice, quotes, expected
):
    def respond(request):
        if request.schema == "QueryChoice" and choice:
            return {"queries": choice, "service": ""}
        if request.schema == "QuotedAnswer":
            quote = (
                request.user.split("# Results\n")[1].splitlines()[0] if quotes else "words that nobody wrote"
            )
            return {"answer": "It is short of CPU.", "quote": quote}
        return HttpError(400)

    async with ModelServer(respond) as model:
        pawl, _ = await investigated(
            start, clock, tmp_path, Fault("cpu"), model={"url": model.url, "name": "m"}
        )
        said = await ask(pawl, "is anything out of cpu?")
    assert expected in said
    assert ("its CPU use went" in said, "drop-table" in said) == (True, False)


async def test_a_source_that_is_down_is_not_taken_for_a_wrong_name(start, clock, tmp_path):
    pawl, _ = await investigated(start, clock, tmp_path)
    shutil.rmtree(tmp_path / "telemetry")
    assert "A source could not be read" in await ask(pawl, "is it still failing?")
