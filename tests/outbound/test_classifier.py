"""What a failed call means, and that clients act on it."""

from datetime import timedelta
from email.utils import format_datetime

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given
from hypothesis import strategies as st

from bot.demo.channel.issuer import FixedCredential
from clients.failures import CallFailed, of_status, retry_after, with_retries
from clients.signing_keys import KeysUnavailable, SigningKeys
from clients.teams import Forbidden, Missing, TeamsClient, TeamsError, Throttled, Unacceptable
from domain.clock import system_clock

NOON = {"Date": "Wed, 21 Oct 2026 12:00:00 GMT"}
IN_40_SECONDS = NOON | {"Retry-After": "Wed, 21 Oct 2026 12:00:40 GMT"}


def answering(status, headers, heard=None):
    async def answer(request):
        if heard is not None:
            heard.append(request)
        return web.Response(status=status, headers=headers)

    return RawTestServer(answer)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": " 7 "}, 7),
        ({"retry-after": "1.5"}, 1.5),
        ({"Retry-After": "1", "retry-after-ms": "250"}, 0.25),
        (IN_40_SECONDS, 40),
        (NOON | {"Retry-After": "Wed Oct 21 12:00:40 2026"}, 40),
        (NOON | {"Retry-After": "Wed, 21 Oct 2026 11:00:00 GMT"}, 0),
        *(({"Retry-After": text}, None) for text in ("", "-1", "nan", "1e9", "soon", "9" * 400)),
    ],
)
def test_a_pause_is_read_from_seconds_or_a_date(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_date_counts_from_now_when_the_answer_has_none():
    later = format_datetime(system_clock() + timedelta(hours=1))
    assert 3000 < retry_after({"Retry-After": later}) <= 3600


@given(st.integers(300, 599), st.text())
def test_only_a_refusal_is_given_up_and_any_server_error_may_have_acted(status, asked):
    failure = of_status(status, {"Retry-After": asked})
    assert failure.transient == (status >= 500 or status in (408, 409, 425, 429))
    assert failure.may_have_acted == (status >= 500 or status == 409)
    assert failure.wait_seconds >= 0


@pytest.mark.parametrize(
    ("status", "asked", "waits"), [(500, "", [0.5, 1]), (429, "7", [7, 7]), (429, "90", []), (400, "7", [])]
)
async def test_a_call_is_repeated_as_advised_within_its_time(status, asked, waits):
    slept = []

    async def call():
        raise CallFailed("no", of_status(status, {"Retry-After": asked}))

    async def sleep(seconds):
        slept.append(seconds)

    with pytest.raises(CallFailed):
        await with_retries(call, 2, 60, sleep)
    assert slept == waits


@pytest.mark.parametrize(
    ("status", "kind", "advice", "wait"),
    [
        (429, Throttled, "wait", 40),
        (503, TeamsError, "wait", 40),
        (412, TeamsError, "retry", 0),
        (401, TeamsError, "retry", 0),
        (403, Forbidden, "retry", 0),
        (404, Missing, "retry", 0),
        (413, Unacceptable, "give up", 0),
    ],
)
async def test_teams_refines_the_advice(status, kind, advice, wait):
    async with answering(status, IN_40_SECONDS) as server, aiohttp.ClientSession() as session:
        with pytest.raises(TeamsError) as caught:
            await TeamsClient(session, FixedCredential("t"), "t").reply(str(server.make_url("/")), "c", {})
    error = caught.value
    assert (type(error), error.failure.advice, error.failure.wait_seconds) == (kind, advice, wait)


async def test_an_issuer_that_throttles_is_left_alone_as_long_as_it_asks(clock):
    heard = []
    async with answering(429, IN_40_SECONDS, heard) as server, aiohttp.ClientSession() as session:
        keys = SigningKeys(session, str(server.make_url("/")), clock)
        for fetches in (1, 1, 2):
            with pytest.raises(KeysUnavailable, match="HTTP 429"):
                await keys.get("key")
            assert len(heard) == fetches
            clock.advance(seconds=25)
