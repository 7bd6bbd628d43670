"""Each example of docs/agents.md as a process of its own, with the real frameworks, and the MCP server."""

import asyncio
import os
import sys
from contextlib import suppress

import pytest

from bot.demo.invoices.stand_in import AUDITOR, respond
from bot.demo.model_server import ModelServer
from tests.sdk.documented import EXAMPLES
from tests.support.shop import investigated
from tests.support.tools import ROOT
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("variables")
PLAIN = {
    "Restart the queue": "Restarting",
    "@Pawl()": "Scaled checkout to 8",
    "invoice-check": "Booked",
    "webhook": "approval.approved",
}
FRAMEWORKS = ["openai_agents", "langgraph", "agent_framework"]


@pytest.fixture
async def audit_only():
    async with ModelServer(respond) as models:
        yield {
            "workflows": {
                "invoice-check": {
                    "auditor": {"url": models.url, "name": AUDITOR, "api_key": "b"},
                    "spot_check_share": 0,
                }
            }
        }


@pytest.fixture
async def pawl(start, audit_only):
    return await start(**audit_only)


@pytest.fixture
async def example(tmp_path):
    started = []

    async def start(word):
        command = [sys.executable, "-m", "tests.sdk.documented", word]
        variables = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'sdk/src'}"}
        started.append(
            await asyncio.create_subprocess_exec(
                *command, cwd=tmp_path, env=variables, stdout=asyncio.subprocess.PIPE
            )
        )
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def printed(process):
    said = (await asyncio.wait_for(process.communicate(), 60))[0].decode()
    assert process.returncode == 0
    return said


def test_every_example_is_run():
    assert len(EXAMPLES) == len(PLAIN) + len(FRAMEWORKS)


@pytest.mark.parametrize("word", PLAIN)
async def test_the_plain_examples(pawl, example, word):
    process = await example(word)
    if word in list(PLAIN)[:2]:
        await eventually(lambda: pawl.cards("APR-1"))
        await pawl.click("approver-1", "APR-1", "edit" if "@" in word else "approve", edit_replicas="8")
    assert PLAIN[word] in await printed(process)


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_a_tool_call_waits_for_a_card_and_takes_an_edit_and_a_second_run_asks_again(
    pawl, example, tmp_path, framework
):
    process = await example(framework)
    await eventually(lambda: pawl.cards("APR-1"), 60)
    if framework != "agent_framework":
        process.kill()
        await process.wait()
    await pawl.click("approver-1", "APR-1", "edit", edit_replicas="8")
    said = await printed(process if framework == "agent_framework" else await example(framework))
    assert "made with replicas=8" in said
    assert "Scaled checkout to 8" in said

    process = await example(framework)
    await eventually(lambda: pawl.cards("APR-2"), 60)
    await pawl.click("approver-1", "APR-2", "reject", reason="enough for tonight")
    assert "enough for tonight" in await printed(process)
    assert (tmp_path / "happened.txt").read_text().splitlines() == ["asked", "scaled to 8", "asked"]


async def test_a_paused_graph_takes_no_word_but_pawls(pawl, tmp_path, monkeypatch):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.types import Command
    from pawl_client import AsyncPawl
    from pawl_client.langgraph import tool_node

    from tests.sdk.documented import for_langgraph, scale

    monkeypatch.chdir(tmp_path)
    builder, model = StateGraph(MessagesState), for_langgraph()["model"]
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", tool_node(AsyncPawl(), [scale], {"scale": {}}, pause=True))
    graph = builder.set_entry_point("model").add_edge("model", "tools").compile(InMemorySaver())
    thread = {"configurable": {"thread_id": "one"}}
    for given in ({"messages": ["Slow"]}, Command(resume="approved")):
        assert (await graph.ainvoke(given, thread))["__interrupt__"][0].value["approvals"] == ["APR-1"]
    await eventually(lambda: pawl.cards("APR-1"))
    await pawl.click("approver-1", "APR-1", "approve")
    await pawl.settle()
    assert (await graph.ainvoke(Command(resume=True), thread))["messages"][
        -1
    ].content == "Scaled checkout to 60"


async def test_the_mcp_server_asks_reads_and_cancels_and_approves_nothing(start, clock, tmp_path, audit_only):
    from mcp import Client, StdioServerParameters

    (tmp_path / "shop").mkdir()
    pawl, _ = await investigated(start, clock, tmp_path / "shop", **audit_only)
    variables = {"PAWL_URL": pawl.bot.url, "PAWL_TOKEN": "demo", "PYTHONPATH": str(ROOT / "sdk/src")}
    async with Client(
        StdioServerParameters(command=sys.executable, args=["-m", "pawl_client.mcp"], env=variables)
    ) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        assert {one.name for one in (await client.list_tools()).tools} == {
            *(
                "request_approval",
                "get_approval",
                "cancel",
                "submit_run",
                "get_run",
                "list_incidents",
                "get_incident",
            )
        }
        asked = await call(
            "request_approval", title="Scale", arguments={"n": 60}, editable={"n": {"type": "integer"}}
        )
        assert asked == {"id": "APR-1", "approved": False, "pending": True}
        assert (await call("get_approval", id="APR-1", wait_seconds=0))["approved"] is False
        await eventually(lambda: pawl.cards("APR-1"))
        await pawl.click("approver-1", "APR-1", "edit", edit_n="8")
        answer = await call("get_approval", id="APR-1", wait_seconds=20)
        assert (answer["approved"], answer["arguments"]) == (True, {"n": 8})
        await call("request_approval", title="Again")
        assert (await call("cancel", id="APR-2"))["state"] == "cancelled"
        assert "There is no approval APR-9" in await call("get_approval", id="APR-9")
        run = await call(
            "submit_run",
            workflow="invoice-check",
            task="- Fuel: 8.00",
            decision="Book 8.00",
            action_class="reversible",
        )
        assert (await call("get_run", id=run["id"], wait_seconds=20))["approved"]
        [listed] = (await call("list_incidents", state="open"))["incidents"]
        assert (await call("get_incident", id=listed["id"]))["hypotheses"][0]["check"]["query"]


async def test_no_call_of_a_turn_runs_until_all_are_decided(pawl, tmp_path, monkeypatch):
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import MessagesState, StateGraph
    from langgraph.types import Command
    from pawl_client import AsyncPawl
    from pawl_client.langgraph import tool_node

    from tests.sdk.documented import scale

    monkeypatch.chdir(tmp_path)
    calls = [{"id": str(n), "name": "scale", "args": {"service": "cart", "replicas": n}} for n in (1, 2)]
    builder = StateGraph(MessagesState).add_node(
        "tools", tool_node(AsyncPawl(), [scale], {"scale": {}}, pause=True)
    )
    graph, thread = (
        builder.set_entry_point("tools").compile(InMemorySaver()),
        {"configurable": {"thread_id": "1"}},
    )
    await graph.ainvoke({"messages": [AIMessage("", tool_calls=calls)]}, thread)
    for id in ("APR-1", "APR-2"):
        assert not (tmp_path / "happened.txt").exists()
        await pawl.settle()
        await pawl.click("approver-1", id, "approve")
        await pawl.settle()
        await graph.ainvoke(Command(resume=True), thread)
    assert sorted((tmp_path / "happened.txt").read_text().splitlines()) == ["scaled to 1", "scaled to 2"]


async def test_a_misspelt_tool_stops_the_run_rather_than_going_unguarded(tmp_path, monkeypatch):
    from agent_framework import Agent, MiddlewareFailure
    from pawl_client import Pawl
    from pawl_client.agent_framework import ApprovalMiddleware

    from tests.sdk.documented import for_agent_framework, scale

    monkeypatch.chdir(tmp_path)
    guard = ApprovalMiddleware(Pawl(), {"Scale": {}})
    with pytest.raises(MiddlewareFailure, match="no tool Scale"):
        await Agent(for_agent_framework()["client"], tools=[scale], middleware=[guard]).run("Slow")
