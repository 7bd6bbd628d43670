"""docs/example.md, as a user runs it: real services, SDK, git, Prometheus and Alertmanager."""

import asyncio
import os
import subprocess
import sys
from contextlib import ExitStack
from datetime import datetime, timedelta

import aiohttp

from bot.demo.channel.content import cards_in, nodes
from tests.support.azurite import free_port, wait_for_port
from tests.support.card_checks import assert_valid
from tests.support.git_repo import GitRepo
from tests.support.running import text_of
from tests.support.tools import ROOT, program
from tests.support.waiting import eventually

SHOP = ROOT / "examples" / "shop"
SLOWNESS = {"metric-latency", "latency", "self-time", "inbound-delay", "outbound-delay"}


async def test_pawl_names_the_commit_that_broke_the_shop_and_charts_the_symptom(tmp_path):
    program("prometheus"), program("prometheus-alertmanager", "alertmanager")
    port, prometheus, alertmanager = free_port(), free_port(), free_port()
    url = f"http://127.0.0.1:{port}"
    env = os.environ | {"PYTHONPATH": str(ROOT), "PAWL_PROMETHEUS__URL": f"http://127.0.0.1:{prometheus}"}

    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=env))
            stack.callback(process.terminate)
            return process

        pawl = start("-m", "bot", "demo", "--config", SHOP / "pawl.toml", "--no-browser", "--port", port)
        wait_for_port(port, pawl)
        ports = ("--prometheus-port", prometheus, "--alertmanager-port", alertmanager)
        shop = start(SHOP / "run.py", "--pawl", url, *ports)

        async with aiohttp.ClientSession(url, headers={"Authorization": "Bearer example-read"}) as session:

            async def get(path):
                await asyncio.sleep(0.5)
                assert (pawl.poll(), shop.poll()) == (None, None)
                async with session.get(path, raise_for_status=True) as reply:
                    return await reply.json()

            async def investigated():
                listed = (await get("/v1/incidents"))["items"]
                done = [one for one in listed if (one["investigation"] or {}).get("stage") == "done"]
                return done and await get(f"/v1/incidents/{done[0]['id']}")

            async def card_with_verdict():
                cards = [card for one in await get("/demo/messages") for card in cards_in(one["activity"])]
                return next((card for card in cards if "Create revert PR" in text_of(card)), None)

            incident = await eventually(investigated, 400)
            found = incident["investigation"]
            first, *others = incident["hypotheses"]
            assert (first["service"], first["verdict"], first["action"]) == ("pricing", "verified", "Revert")
            card = await eventually(card_with_verdict)
        [guilty] = GitRepo(tmp_path / "shop-example" / "repository").log("--grep=discount lookup")

    assert (incident["service"], incident["environment"]) == ("storefront", "production")
    assert [commit["sha"] for commit in first["blame"]["commits"]] == [guilty["sha"]]
    assert "KeyError" in first["cause"]
    assert "+    return DISCOUNTS[item]" in first["blame"]["diff"]
    assert [one["cause"] for one in others if one["blame"]] == []
    # A busy machine can really slow the shop down. Nothing else is wrong with it.
    assert {one["query"] for one in others if one["verdict"] == "verified"} <= SLOWNESS
    assert ("storefront", "1.1.0") in {(one["service"], one["name"]) for one in found["deployments"]}
    assert {one["verdict"] for one in others if "storefront 1.1.0" in one["cause"]} <= {"refuted"}

    queries = {run["query"]: run for run in found["queries"]}
    assert [name for name, run in queries.items() if run["status"] != "ok"] == []
    assert {"storefront", "checkout", "pricing"} <= {row[0] for row in queries["metric-services"]["preview"]}

    chart, deployed = found["chart"], datetime.fromisoformat(first["blame"]["deployed_at"])
    assert (chart["unit"], chart["points"][0][1]) == ("%", 0)
    assert max(value for _, value in chart["points"]) > 40
    assert abs(datetime.fromisoformat(chart["onset"]) - deployed) < timedelta(seconds=30)

    assert_valid(card)
    assert any(node.get("type") == "Chart.Line" for node in nodes(card))
    assert guilty["sha"][:7] in text_of(card)
