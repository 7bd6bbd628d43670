"""The client against the running bot. Nothing but an approval reads as one."""

import asyncio
import inspect
import time
from decimal import Decimal
from enum import Enum

import aiohttp
import pytest
from aiohttp import web
from pawl_client import AsyncPawl, BadSignature, NotApproved, Pawl, Refused, verify_webhook

from clients.webhook import signature
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("variables")
REPLICAS = {"replicas": {"type": "integer", "minimum": 1, "maximum": 20}}


@pytest.fixture(params=["blocking", "async"])
def approve(request):
    def started(*args, url=None, patience=15, **options):
        if request.param == "async":
            return asyncio.create_task(AsyncPawl(url, patience=patience).approve(*args, **options))
        return asyncio.create_task(asyncio.to_thread(Pawl(url, patience=patience).approve, *args, **options))

    return started


async def click(pawl, verb, id="APR-1", **inputs):
    await eventually(lambda: pawl.cards(id))
    await pawl.click("approver-1", id, verb, **inputs)


async def test_an_approval_and_a_rejection(pawl, approve):
    waiting = approve("Restart", {"queue": "orders"}, metadata={"n": 1})
    await click(pawl, "approve")
    decision = await waiting
    assert (bool(decision), decision.reason, decision.metadata) == (True, "Approved by Approver 1.", {"n": 1})
    waiting = approve("Restart")
    await click(pawl, "reject", "APR-2", reason="not at noon")
    decision = await waiting
    assert (bool(decision), decision.state, "not at noon" in decision.reason) == (False, "rejected", True)


async def test_a_time_out_withdraws_the_card(pawl, approve):
    decision = await approve("Restart", timeout=0.3)
    assert (decision.approved, decision.state) == (False, "timeout")
    assert (await pawl.get("/v1/approvals/APR-1"))["state"] in ("cancelled", "expired")


async def test_held_is_no_approval_until_the_switch_is_off(pawl, approve):
    await pawl.say("commander", "/kill all drill")
    waiting = approve("Restart", key="one")
    await click(pawl, "approve")
    held = await AsyncPawl().decision("APR-1", wait=1)
    assert (held.approved, held.state, waiting.done()) == (False, "held", False)
    await pawl.say("commander", "/resume all")
    await pawl.settle(10)
    assert await waiting
    await pawl.skip(hours=2)
    late = await approve("Restart", key="one")
    assert (late.id, late.approved, late.state) == ("APR-1", False, "expired")


async def test_a_pawl_that_is_not_there_is_no_approval(pawl, approve):
    await pawl.stop()
    decision = await approve("Restart", patience=0.5)
    assert (decision.approved, decision.state, decision.id) == (False, "unreachable", None)


async def test_lost_replies_and_a_proxys_errors_make_one_card(pawl, approve):
    faults = [503, "lost", 429, None, 502, "lost"]

    async def proxy(request):
        if isinstance(fault := faults.pop(0) if faults else None, int):
            return web.Response(status=fault, text="<html>approved</html>")
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        query = {"wait": "0.1"} if request.method == "GET" else {}
        async with aiohttp.request(
            request.method,
            pawl.bot.url + request.path,
            params=query,
            data=await request.read(),
            headers=headers,
        ) as reply:
            if fault:
                request.transport.abort()
            return web.Response(status=reply.status, body=await reply.read())

    runner = web.ServerRunner(web.Server(proxy), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    waiting = approve("Restart", url=f"http://127.0.0.1:{runner.addresses[0][1]}")
    await click(pawl, "approve")
    assert await waiting
    await runner.cleanup()
    assert (len((await pawl.get("/v1/approvals"))["items"]), faults) == (1, [])


async def test_a_wrong_token_or_field_raises():
    with pytest.raises(Refused, match="401"):
        await AsyncPawl(token="wrong").approve("Restart")
    with pytest.raises(Refused, match="action_class"):
        await AsyncPawl().approve("Restart", action_class="harmless")


async def test_a_decorated_method_runs_with_the_edit_or_not_at_all(pawl):
    class Tools:
        @Pawl().requires_approval(editable=REPLICAS, hide=["db"])
        async def scale(self, db, service: str, replicas: int = 60):
            return db, service, replicas

    assert list(inspect.signature(Tools().scale).parameters) == ["db", "service", "replicas"]
    waiting = asyncio.create_task(Tools().scale("connection", "cart"))
    await click(pawl, "edit", edit_replicas="8")
    assert await waiting == ("connection", "cart", 8)
    assert "connection" not in pawl.shown("APR-1")
    waiting = asyncio.create_task(Tools().scale(None, "cart"))
    await click(pawl, "reject", "APR-2", reason="enough")
    with pytest.raises(NotApproved, match="enough"):
        await waiting


@pytest.mark.parametrize("signing", ["bytes", "standard"])
def test_a_webhook_is_verified_only_as_it_was_sent(signing):
    def headers(age=0):
        at = str(int(time.time()) - age)
        return {
            "Webhook-Id": "k",
            "WEBHOOK-TIMESTAMP": at,
            "webhook-signature": signature("abcd", "k", at, b"{}", signing),
        }

    assert verify_webhook("abcd", headers(), b"{}") == {}
    for wrong in (
        ("other", headers(), b"{}"),
        ("abcd", headers(), b"{ }"),
        ("abcd", headers(400), b"{}"),
        ("abcd", {}, b"{}"),
    ):
        with pytest.raises(BadSignature):
            verify_webhook(*wrong)


async def test_arguments_keep_their_types_and_must_not_change_meanwhile(pawl):
    Zone = Enum("Zone", {"EU": "eu", "US": "us"})
    editable = {"zone": {"type": "string", "choices": ["eu", "us"]}, "amount": {"type": "number"}}

    @AsyncPawl().requires_approval(editable=editable)
    async def pay(zone, amount, to):
        return zone, amount

    waiting = asyncio.create_task(pay(Zone.EU, Decimal("9.90"), ["a"]))
    await click(pawl, "edit", edit_zone="us", edit_amount="0.1")
    assert await waiting == (Zone.US, Decimal("0.1"))
    waiting = asyncio.create_task(pay(Zone.EU, Decimal(1), to := ["a"]))
    await eventually(lambda: pawl.cards("APR-2"))
    to.append("b")
    await click(pawl, "approve", "APR-2")
    with pytest.raises(NotApproved, match="changed in this process"):
        await waiting


async def test_a_cancelled_task_withdraws_its_card_unless_it_can_come_back(pawl):
    for options in ({}, {"key": "k", "timeout": 900}, {"key": "k", "timeout": 800}):
        waiting = asyncio.create_task(AsyncPawl().approve("Restart", **options))
        await eventually(lambda id="APR-2" if options else "APR-1": pawl.cards(id))
        await asyncio.sleep(0.2)
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
    assert [one["state"] for one in (await pawl.get("/v1/approvals"))["items"]] == ["pending", "cancelled"]
