"""The examples in docs/alerts.md, loaded by Pawl and by a real Alertmanager."""

import re
import subprocess
import tomllib

from tests.support.azurite import free_port, running, wait_for_port
from tests.support.tools import ROOT, program
from tests.support.waiting import eventually

PAGE = (ROOT / "docs" / "alerts.md").read_text(encoding="utf-8")


def examples(language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", PAGE, re.S))


async def test_the_documented_alertmanager_yml_delivers_a_heartbeat_and_a_large_group(start, tmp_path):
    pawl = await start(**tomllib.loads(examples("toml")))
    await pawl.skip(minutes=5)
    (token := tmp_path / "token").write_text("demo")
    config = examples("yaml").replace("https://pawl.example.com", pawl.bot.url)
    (tmp_path / "am.yml").write_text(config.replace("/etc/alertmanager/pawl-token", str(token)))
    subprocess.run([program("amtool"), "check-config", tmp_path / "am.yml"], check=True, capture_output=True)
    port = free_port()
    command = [program("prometheus-alertmanager", "alertmanager"), f"--config.file={tmp_path / 'am.yml'}"]
    command += [f"--storage.path={tmp_path}", f"--web.listen-address=127.0.0.1:{port}"]
    down = {"alertname": "Down", "service": "orders", "environment": "dev", "severity": "critical"}
    alerts = [
        {"labels": {"alertname": "Watchdog", "environment": "production"}},
        *(
            {"labels": down | {"instance": f"web-{n}"}, "annotations": {"description": "x " * 400}}
            for n in range(1500)
        ),
    ]

    async def delivered():
        items = (await pawl.get("/v1/incidents"))["items"]
        found = [(one["state"], one["severity"], one["firing_count"]) for one in items]
        return found == [("open", 3, 1500), ("resolved", 1, 0)]

    with running([*command, "--cluster.listen-address="], stderr=subprocess.DEVNULL) as process:
        wait_for_port(port, process)
        async with pawl.session.post(f"http://127.0.0.1:{port}/api/v2/alerts", json=alerts) as reply:
            assert reply.status == 200
        await eventually(delivered, 60)
