"""A real Alertmanager, and a real Prometheus for each environment, on loopback and with times in seconds."""

import json
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer
from prometheus_client.parser import text_string_to_metric_families

from tests.support.azurite import free_port, running, wait_for_port
from tests.support.tools import program

JOBS = ("kube-state-metrics", "apps")


def _written(path, content):
    """JSON is YAML."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


class Alertmanager:
    def __init__(self, session):
        self._session = session
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self, folder, webhook_url, token):
        webhook = {"url": webhook_url, "http_config": {"authorization": {"credentials": token}}}
        route = {"receiver": "pawl", "group_by": ["namespace"]}
        route |= {"group_wait": "0s", "group_interval": "1s", "repeat_interval": "2s"}
        config = {"route": route, "receivers": [{"name": "pawl", "webhook_configs": [webhook]}]}
        return [
            program("prometheus-alertmanager", "alertmanager"),
            f"--config.file={_written(folder / 'alertmanager.yml', config)}",
            f"--storage.path={folder}",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]

    async def active(self):
        async with self._session.get(f"{self.url}/api/v2/alerts") as reply:
            return await reply.json()

    async def count(self, counter):
        """One of its own counters, for webhooks."""
        async with self._session.get(f"{self.url}/metrics") as reply:
            families = text_string_to_metric_families(await reply.text())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"alertmanager_{counter}_total" and sample.labels["integration"] == "webhook"
        )


class Environment:
    """Serves one cluster's metrics, and carries its Prometheus's alerts over a link that can be cut."""

    def __init__(self, name, alertmanager, session):
        self.name = name
        self.cut_off = False
        self._series = {job: {} for job in JOBS}
        self._alertmanager = alertmanager
        self._session = session
        self.app = web.Application()
        self.app.add_routes([web.get("/{job}", self._metrics), web.post("/api/v2/alerts", self._relay)])

    def export(self, job, metric, value, **labels):
        """A value of None takes the series away."""
        pairs = ",".join(f'{name}="{text}"' for name, text in labels.items())
        self._series[job][f"{metric}{{{pairs}}}"] = value

    async def _metrics(self, request):
        series = self._series[request.match_info["job"]].items()
        return web.Response(text="".join(f"{name} {value}\n" for name, value in series if value is not None))

    async def _relay(self, request):
        if self.cut_off:
            return web.Response(status=502)
        url = self._alertmanager.url + request.path
        async with self._session.post(url, json=await request.json()) as reply:
            return web.Response(status=reply.status)

    def command(self, folder, rules, own_port, port):
        here = [{"targets": [f"127.0.0.1:{own_port}"]}]
        labels = {"environment": self.name, "cluster": "aks-1"}
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms", "external_labels": labels},
            "rule_files": [
                str(_written(folder / "rules.yml", {"groups": [{"name": "all", "rules": rules}]}))
            ],
            "alerting": {"alertmanagers": [{"static_configs": here}]},
            "scrape_configs": [
                {"job_name": job, "metrics_path": f"/{job}", "honor_labels": True, "static_configs": here}
                for job in JOBS
            ],
        }
        return [
            program("prometheus"),
            f"--config.file={_written(folder / 'prometheus.yml', config)}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address=127.0.0.1:{port}",
            f"--web.external-url=http://127.0.0.1:{port}",
            # Alertmanager expires an alert that it has not heard of for four times this long.
            "--rules.alert.resend-delay=2s",
        ]


@asynccontextmanager
async def monitoring(folder, session, rules, environments, webhook_url, token):
    """Yields the Alertmanager, and then each environment."""
    async with AsyncExitStack() as stack:

        def start(command, port):
            wait_for_port(port, stack.enter_context(running(command, stderr=subprocess.DEVNULL)))

        alertmanager = Alertmanager(session)
        start(alertmanager.command(folder / "alertmanager", webhook_url, token), alertmanager.port)
        clusters = [Environment(name, alertmanager, session) for name in environments]
        for one in clusters:
            server = await stack.enter_async_context(TestServer(one.app, host="127.0.0.1"))
            port = free_port()
            start(one.command(folder / one.name, rules, server.port, port), port)
        yield alertmanager, *clusters
