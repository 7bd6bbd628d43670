"""Settings in which approver-1 is on call for payments and approver-2 is the second tier."""

from contextlib import asynccontextmanager

from aiohttp import web

from bot.demo.channel import USERS
from bot.demo.channel.content import nodes
from bot.settings import merged
from tests.support.running import text_of

FIRST, SECOND = "approver-1", "approver-2"
CHAIN = [{"who": "payments", "wait_minutes": 5}, {"who": "tier-2", "wait_minutes": 10}]


def person(key, **more):
    return {"id": USERS[key].object_id, "name": USERS[key].name, **more}


def rotation(*keys, **more):
    return {"people": list(map(person, keys)), "start": "2024-01-01", **more}


def on_call(route=None, routes=(), **sections):
    base = {
        "rotations": {"payments": rotation(FIRST), "tier-2": rotation(SECOND)},
        "teams": {"routes": [{"match": ["pay*"], "chain": CHAIN, "rounds": 2, **(route or {})}, *routes]},
        "incidents": {"investigate_up_to": -1},
    }
    return merged(base, sections)


def chat(pawl, key):
    """The bot's messages in a personal chat."""
    return [one for one in pawl.sent() if one["channel"] == USERS[key].chat_id]


def pages(pawl, key):
    return list(map(text_of, chat(pawl, key)))


def mentioned(message):
    ids = {node["mentioned"]["id"] for node in nodes(message["activity"]) if node.get("type") == "mention"}
    return sorted(key for key, user in USERS.items() if user.object_id in ids)


def calls(pawl, record_id):
    """Whom each reply in the record's thread has mentioned."""
    root = pawl.card(record_id)["id"]
    replies = [one for one in pawl.sent() if one["thread"] == root and one["id"] != root]
    return [people for one in replies if (people := mentioned(one))]


@asynccontextmanager
async def serving(handler):
    """The address of a loopback server that answers every GET with this handler."""
    app = web.Application()
    app.router.add_get("/{path:.*}", handler)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
