"""Runs the shop with its monitoring and its customers, and then deploys a bad commit. See docs/example.md."""

import argparse
import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from string import Template
from threading import Event, Thread

import requests

HERE = Path(__file__).parent
WORK = Path("shop-example").resolve()
REPOSITORY = WORK / "repository"
SERVICES = ("pricing", "checkout", "storefront")
CUSTOMERS, PAUSE = 3, 0.18
ENOUGH_HISTORY = 'sum(http_server_request_duration_seconds_count{job="storefront"} offset 50s) > 200'


def git(*arguments: str) -> str:
    who = ["-c", "user.name=Developer", "-c", "user.email=developer@example.test"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.check_output(["git", *who, *arguments], cwd=REPOSITORY, env=env, text=True).strip()


def commit(message: str, file: str, old: str, new: str) -> None:
    path = REPOSITORY / file
    path.write_text(path.read_text().replace(old, new))
    git("commit", "--quiet", "--all", "--message", message)
    print(f"Committed {git('rev-parse', '--short', 'HEAD')}: {message}")


def program(*names: str) -> str:
    return next(filter(None, map(shutil.which, names)), None) or sys.exit(f"Install {names[0]} first.")


class Shop:
    def __init__(self, pawl: str, stack: ExitStack) -> None:
        self._pawl, self._stack = pawl, stack
        self._log = stack.enter_context((WORK / "log.txt").open("w"))
        self._sockets = {name: socket.create_server(("127.0.0.1", 0)) for name in SERVICES}
        self._hosts = {name: f"127.0.0.1:{one.getsockname()[1]}" for name, one in self._sockets.items()}
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._started: list[subprocess.Popen[bytes]] = []

    def deploy(self, service: str, version: str) -> None:
        """What CI does: runs the newest commit, and tells Pawl."""
        sha, release = git("rev-parse", "HEAD"), WORK / "releases" / f"{service}-{version}"
        git("clone", "--quiet", ".", str(release))
        env = {f"{name.upper()}_URL": f"http://{host}" for name, host in self._hosts.items()} | {
            "OTEL_SERVICE_NAME": service,
            "OTEL_RESOURCE_ATTRIBUTES": f"service.version={version},deployment.environment.name=production",
            "OTEL_EXPORTER_OTLP_ENDPOINT": self._pawl,
            "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20example-telemetry",
            "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
            "OTEL_TRACES_SAMPLER_ARG": "0.5",
            "OTEL_BSP_SCHEDULE_DELAY": "1000",
            "OTEL_SEMCONV_STABILITY_OPT_IN": "http",
        }
        fd, pipe = self._sockets[service].fileno(), subprocess.PIPE
        command = [sys.executable, str(release / "serve.py"), service, str(fd)]
        new = self._start(command, env=os.environ | env, pass_fds=[fd], stdin=pipe, stdout=pipe, bufsize=0)
        if not new.stdout.readline():
            sys.exit(f"{service} did not start:\n{Path(self._log.name).read_text()[-1000:]}")
        if old := self._running.get(service):
            old.stdin.close()
            old.stdout.readline()
        new.stdin.write(b"\n")
        self._running[service] = new

        report = {"service": service, "commit": sha, "version": version, "environment": "production"}
        signed = {"Authorization": "Bearer example-ci"}
        requests.post(
            f"{self._pawl}/v1/deployments", json=report, headers=signed, timeout=60
        ).raise_for_status()
        print(f"Deployed {service} {version}")

    def monitor(self, prometheus_port: int, alertmanager_port: int) -> None:
        places = self._hosts | {"pawl": self._pawl, "alertmanager": f"127.0.0.1:{alertmanager_port}"}
        for file in (HERE / "monitoring").iterdir():
            (WORK / file.name).write_text(Template(file.read_text()).substitute(places))
        alertmanager = [program("prometheus-alertmanager", "alertmanager"), "--config.file=alertmanager.yml"]
        alertmanager += [f"--web.listen-address={places['alertmanager']}", "--cluster.listen-address="]
        self._start([*alertmanager, "--storage.path=alerts"])
        prometheus = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=metrics"]
        prometheus += [f"--web.external-url=http://127.0.0.1:{prometheus_port}"]
        self._start([*prometheus, f"--web.listen-address=127.0.0.1:{prometheus_port}"])

    def open_doors(self) -> None:
        closed = Event()
        self._stack.callback(closed.set)

        def customer() -> None:
            for item in itertools.cycle(["kettle", "teapot", "mug"]):
                if closed.wait(PAUSE):
                    return
                with suppress(requests.RequestException):
                    requests.post(f"http://{self._hosts['storefront']}/buy/{item}", timeout=30)

        for _ in range(CUSTOMERS):
            Thread(target=customer, daemon=True).start()

    def wait(self, seconds: float) -> None:
        """Stops the example if one of its programs has failed."""
        time.sleep(seconds)
        for one in self._started:
            if one.poll():
                sys.exit(f"{one.args[0]} stopped:\n{Path(self._log.name).read_text()[-1000:]}")

    def _start(self, command: list[str], **options: object) -> "subprocess.Popen[bytes]":
        process = self._stack.enter_context(subprocess.Popen(command, cwd=WORK, stderr=self._log, **options))
        self._stack.callback(process.kill)
        self._started.append(process)
        return process


def has_history(port: int) -> bool:
    with suppress(requests.RequestException):
        reply = requests.get(f"http://127.0.0.1:{port}/api/v1/query", {"query": ENOUGH_HISTORY}, timeout=30)
        return bool(reply.json()["data"]["result"])
    return False


def play(pawl: str, prometheus_port: int, alertmanager_port: int, stack: ExitStack) -> None:
    shutil.copytree(HERE / "app", REPOSITORY, ignore=shutil.ignore_patterns("__pycache__"))
    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message", "Open the shop")
    shop = Shop(pawl, stack)
    shop.monitor(prometheus_port, alertmanager_port)
    with ThreadPoolExecutor() as pool:
        list(pool.map(shop.deploy, SERVICES, itertools.repeat("1.0.0")))
    shop.open_doors()
    print("Customers are buying. Waiting for about a minute of healthy history.")
    while not has_history(prometheus_port):
        shop.wait(0.5)

    commit("Apologise when an order fails", "storefront.py", "Something went", "Sorry, something went")
    shop.deploy("storefront", "1.1.0")
    commit("Simplify the discount lookup", "pricing.py", "DISCOUNTS.get(item, 0)", "DISCOUNTS[item]")
    commit("List items in order", "pricing.py", "list(PRICES)", "sorted(PRICES)")
    shop.deploy("pricing", "1.1.0")
    print(f"Orders are failing. Watch {pawl}/demo, and press Ctrl+C to stop.")
    while True:
        shop.wait(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pawl", default="http://127.0.0.1:3978")
    parser.add_argument("--prometheus-port", type=int, default=9090)
    parser.add_argument("--alertmanager-port", type=int, default=9093)
    given = parser.parse_args()
    if WORK.exists():
        sys.exit(f"{WORK} is in the way. Remove it, unless the example is running.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        WORK.mkdir()
        stack.callback(shutil.rmtree, WORK)
        try:
            play(given.pawl, given.prometheus_port, given.alertmanager_port, stack)
        except requests.RequestException as error:
            sys.exit(f"Pawl did not take a report. Is it running with examples/shop/pawl.toml?\n{error}")


if __name__ == "__main__":
    main()
