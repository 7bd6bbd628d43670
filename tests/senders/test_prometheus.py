"""Real Prometheus servers and a real Alertmanager drive `pawl demo --config`, over two environments."""

import asyncio
import re
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager

import aiohttp

from bot.demo.channel.content import cards_in, nodes
from tests.support.azurite import running
from tests.support.monitoring import monitoring
from tests.support.running import text_of
from tests.support.waiting import eventually

SETTINGS = """
[tokens.alertmanager]
secret = "from-alertmanager"
scopes = ["alerts:alertmanager"]

[tokens.reader]
secret = "for-reading"
scopes = ["read"]

[roles]
commander = [{ id = "00000000-0000-4000-8000-000000000001", name = "Head of operations" }]
production-on-call = [
    { id = "00000000-0000-4000-8000-000000000002", name = "Primary" },
    { id = "00000000-0000-4000-8000-000000000003", name = "Secondary" },
]
staging-on-call = [{ id = "00000000-0000-4000-8000-000000000004", name = "Tester" }]

[[teams.routes]]
labels = { environment = "production" }
channel = "19:production@thread.tacv2"
commanders = "production-on-call"

[[teams.routes]]
labels = { environment = "staging" }
channel = "19:staging@thread.tacv2"
commanders = "staging-on-call"

[incidents]
late_copy_seconds = 3
"""
ON_CALL = {"production": ("Primary", "Secondary"), "staging": ("Tester",)}

RULES = [
    {"alert": "Watchdog", "expr": "vector(1)", "labels": {"severity": "none"}},
    {
        "alert": "KubePodCrashLooping",
        "expr": 'max_over_time(kube_pod_container_status_waiting_reason{reason="CrashLoopBackOff",'
        'job="kube-state-metrics"}[5s]) >= 1',
        "for": "1s",
        "labels": {"severity": "warning"},
        "annotations": {
            "summary": "Pod is crash looping.",
            "description": "Pod {{ $labels.namespace }}/{{ $labels.pod }} is in waiting state.",
            "runbook_url": "https://runbooks.example.com/kubepodcrashlooping",
        },
    },
    {
        "alert": "ErrorBudgetBurn",
        "expr": "last_over_time(http_error_ratio[5s]) > 0.05",
        "labels": {"severity": "critical"},
        "annotations": {
            "summary": "Too many requests fail.",
            "description": "{{ $value | humanizePercentage }} of requests to {{ $labels.instance }} fail.",
        },
    },
]
SEVERITIES = {"critical": 1, "warning": 3}
PODS = {
    "checkout-7d9f8b6c5-x2k4p": ("shop", "checkout"),
    "checkout-7d9f8b6c5-q8m7z": ("shop", "checkout"),
    "search-5c6b7d8f9-w4n2r": ("catalog", "search"),
}
CHECKOUT_A, CHECKOUT_B, SEARCH = PODS
HOSTS = WEB_1, WEB_2 = "web-1:8080", "web-2:8080"


def crash_loop(environment, pod, value=1):
    namespace, container = PODS[pod]
    labels = {"namespace": namespace, "pod": pod, "container": container, "reason": "CrashLoopBackOff"}
    environment.export("kube-state-metrics", "kube_pod_container_status_waiting_reason", value, **labels)


def errors(environment, host, ratio):
    environment.export("apps", "http_error_ratio", ratio, namespace="shop", service="checkout", instance=host)


@contextmanager
def demo(settings):
    command = [sys.executable, "-m", "bot", "demo", "--port", "0", "--no-browser", "--config", str(settings)]
    with running(command, stdout=subprocess.PIPE, text=True) as process:
        yield re.search(r"(http://\S+)/demo", process.stdout.readline())[1]


class Watcher:
    """Reads the channels as a person would, and holds them against Alertmanager's list."""

    def __init__(self, session, url, alertmanager):
        self._session = session
        self._url = url
        self._alertmanager = alertmanager
        self._first_seen = {}
        self._calls_due = Counter()
        self.cards = {}
        """By environment and service."""

    async def _get(self, path):
        headers = {"Authorization": "Bearer for-reading"}
        async with self._session.get(self._url + path, headers=headers, raise_for_status=True) as reply:
            return await reply.json()

    async def acknowledge(self, user, environment, service):
        click = {"user": user, "message": self.cards[environment, service]["id"], "verb": "acknowledge"}
        async with self._session.post(f"{self._url}/demo/click", json=click) as reply:
            assert reply.status == 200

    async def sees(self, *firing, calls=None, acknowledged=()):
        """Waits until Alertmanager lists just these, the cards agree with it, and the call has been made.

        `firing` holds `(environment, pod or host)`. Any call but those named so far is a fault.
        """
        self._calls_due.update((calls, name) for name in ON_CALL.get(calls, ()))
        deadline = asyncio.get_running_loop().time() + 60
        while True:
            try:
                return await self._compare(set(firing), acknowledged)
            except AssertionError:
                if self._calls() - self._calls_due or asyncio.get_running_loop().time() > deadline:
                    raise
            await asyncio.sleep(0.1)

    async def _compare(self, firing, acknowledged):
        shown = await self._shown()
        groups = defaultdict(dict)
        for labels in (alert["labels"] for alert in await self._alertmanager.active()):
            if labels["alertname"] != "Watchdog":
                group = labels["environment"], labels.get("service") or labels["container"]
                groups[group][labels.get("pod") or labels["instance"]] = labels
        assert {(group[0], name) for group, alerts in groups.items() for name in alerts} == firing
        assert shown == {
            group: {
                "state": "acknowledged" if group in acknowledged else "open",
                "severity": min(SEVERITIES[labels["severity"]] for labels in alerts.values()),
                "count": len(alerts),
                "names": {*alerts, *(labels["alertname"] for labels in alerts.values())},
            }
            for group, alerts in groups.items()
        }
        assert self._calls() == self._calls_due

    async def _shown(self):
        """What each card that does not read Resolved says. The API must say the same."""
        messages = [one for one in await self._get("/demo/messages") if one["from_bot"]]
        self._first_seen = {one["id"]: one for one in messages} | self._first_seen
        records = {one["id"]: one for one in (await self._get("/v1/incidents"))["items"]}
        roots = [one for one in messages if one["id"] == one["thread"]]
        self.cards, shown = {}, {}
        for card in roots:
            text, banner = text_of(card), text_of(cards_in(card["activity"])[0]["body"][0])
            record = records[re.search(r"INC-\d+", banner)[0]]
            group = environment_of(card), record["service"]
            self.cards[group] = card
            assert all(word in banner for word in (*group, record["state"].title())), banner
            assert f"Sev{record['severity']}" in banner
            if record["state"] != "resolved":
                names = [*PODS, *HOSTS, *(rule["alert"] for rule in RULES)]
                shown[group] = {
                    "state": record["state"],
                    "severity": record["severity"],
                    "count": record["firing_count"],
                    "names": {name for name in names if name in text},
                }
        assert len(self.cards) == len(roots) == len(records), "a service has one card in an environment"
        return shown

    def _calls(self):
        """How many new messages have mentioned each person, in each environment's channel."""
        return Counter(
            (environment_of(message), node["mentioned"]["name"])
            for message in self._first_seen.values()
            for node in nodes(message["activity"])
            if node.get("type") == "mention"
        )


def environment_of(message):
    return re.fullmatch(r"19:(.+)@thread.tacv2", message["channel"])[1]


async def test_cards_and_calls_follow_alertmanager_through_fire_flap_expiry_and_resolve(tmp_path):
    (tmp_path / "pawl.toml").write_text(SETTINGS, encoding="utf-8")
    with demo(tmp_path / "pawl.toml") as url:
        webhook = f"{url}/v1/alerts/alertmanager", "from-alertmanager"
        async with (
            aiohttp.ClientSession() as session,
            monitoring(tmp_path, session, RULES, ON_CALL, *webhook) as (alertmanager, production, staging),
        ):
            await story(Watcher(session, url, alertmanager), alertmanager, production, staging)
            assert await alertmanager.count("notification_requests_failed") == 0


async def story(pawl, alertmanager, production, staging):
    async def notifications(more):
        enough = await alertmanager.count("notification_requests") + more

        async def sent():
            return await alertmanager.count("notification_requests") >= enough

        await eventually(sent)

    async def start_in_production():
        [start] = [
            alert["startsAt"]
            for alert in await alertmanager.active()
            if (alert["labels"]["environment"], alert["labels"]["severity"]) == ("production", "critical")
        ]
        return start

    # Watchdog fires from the start, and opens nothing.
    await notifications(2)
    await pawl.sees()
    assert not pawl.cards

    # Crash loops get a card for each workload, not one for their exporter. Warnings call nobody.
    for pod in PODS:
        crash_loop(staging, pod)
    in_staging = [("staging", pod) for pod in PODS]
    await pawl.sees(*in_staging)

    # A critical alert joins its workload's card, and calls staging's people.
    errors(staging, WEB_1, 0.4)
    in_staging.append(("staging", WEB_1))
    await pawl.sees(*in_staging, calls="staging")
    await pawl.acknowledge("Tester", "staging", "checkout")

    async def sees(*hosts, calls=None):
        in_production = [("production", host) for host in hosts]
        await pawl.sees(*in_staging, *in_production, calls=calls, acknowledged=[("staging", "checkout")])

    # The same alert in production does not hide behind staging's acknowledgement.
    await sees()
    errors(production, WEB_1, 0.4)
    await sees(WEB_1, calls="production")

    # The fault moves to another host. The call covers it, and the card names only the host that fails.
    errors(production, WEB_2, 0.4)
    await sees(WEB_1, WEB_2)
    errors(production, WEB_1, 0)
    await sees(WEB_2)

    # Repeats call nobody.
    await notifications(6)
    await sees(WEB_2)

    # A flap reopens the same card, and calls again.
    errors(production, WEB_2, 0)
    await sees()
    errors(production, WEB_2, 0.4)
    await sees(WEB_2, calls="production")

    # Prometheus is cut off, so Alertmanager expires the alert. It comes back with the start that it had.
    start = await start_in_production()
    production.cut_off = True
    await sees()
    production.cut_off = False
    await sees(WEB_2, calls="production")
    assert await start_in_production() == start

    # The rule has had its three calls for this hour. The card is true, and the fourth call waits.
    errors(production, WEB_2, 0)
    await sees()
    errors(production, WEB_2, 0.4)
    await sees(WEB_2)

    # Staging's critical alert clears and a pod is deleted, so the card falls back to the other pod's Sev3.
    errors(staging, WEB_1, 0)
    crash_loop(staging, CHECKOUT_A, None)
    in_staging[:] = [("staging", CHECKOUT_B), ("staging", SEARCH)]
    await sees(WEB_2)

    # Everything ends, and no late message calls anyone or opens anything.
    errors(production, WEB_2, 0)
    for pod in PODS:
        crash_loop(staging, pod, None)
    await pawl.sees()
    await notifications(1)
    await pawl.sees()
    assert set(pawl.cards) == {("staging", "checkout"), ("staging", "search"), ("production", "checkout")}
