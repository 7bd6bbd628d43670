"""How OTLP files load as they grow, and what a flood of spans costs an alert."""

import asyncio
import gzip
import json
import os
import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from benchmarks.rig import BEARER, Json, Rig, report, rig, timed
from clients.telemetry.folder import FolderTelemetry

SPANS_IN_BATCH = 1000
SENDERS, ALERTS, ROUNDS = 16, 60, 3
MOST_DELAY = 1.5
HEADERS = BEARER | {"Content-Type": "application/json", "Content-Encoding": "gzip"}


def attributes(**values: str) -> list[Json]:
    return [{"key": key.replace("_", "."), "value": {"stringValue": text}} for key, text in values.items()]


def batch(number: int) -> bytes:
    now = time.time_ns()
    spans = [
        {
            "traceId": f"{number:016x}{one // 4:016x}",
            "spanId": f"{one + 2:016x}",
            "parentSpanId": f"{one + 1:016x}",
            "name": "GET",
            "kind": 2 + one % 2,
            "startTimeUnixNano": str(now),
            "endTimeUnixNano": str(now + one * 10**5),
            "attributes": attributes(
                http_request_method="GET",
                http_response_status="200",
                url_full=f"http://cart:8080/items/{one}",
                server_address="cart",
                network_protocol_version="1.1",
                user_agent_original="python-requests/2.32",
            ),
        }
        for one in range(SPANS_IN_BATCH)
    ]
    resource = {"attributes": attributes(service_name=f"service-{number % 10}")}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}).encode()


async def files(folder: Path) -> None:
    seconds = []
    for batches in (30, 300):
        (folder / "traces.json").write_bytes(b"\n".join(map(batch, range(batches))))
        source = FolderTelemetry(folder)
        started = time.process_time()
        await source.load()
        seconds.append(time.process_time() - started)
        await source.close()
    figure = f"{seconds[1]:.1f} s of CPU, {seconds[1] / seconds[0]:.1f} times as much as a tenth of them"
    report("300,000 spans from a file", figure)


async def flood(url: str) -> None:
    """Sends until its input closes. Its priority is low, as real senders have machines of their own."""
    os.nice(19)
    body, statuses = gzip.compress(batch(0)), Counter[int]()
    closed = asyncio.create_task(asyncio.to_thread(sys.stdin.read))

    async def send(session: aiohttp.ClientSession) -> None:
        while not closed.done():
            # A second gzip member makes each body new.
            unique = body + gzip.compress("".join(" \t"[int(bit)] for bit in f"{time.time_ns():b}").encode())
            async with session.post(f"{url}/v1/traces", data=unique, headers=HEADERS) as reply:
                if reply.status == 200 and not statuses[200]:
                    print("flooding", flush=True)
                statuses[reply.status] += 1
            await asyncio.sleep(0.1 * (reply.status != 200))

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(send(session) for _ in range(SENDERS)))
    print(json.dumps(statuses))


async def alerts(pawl: Rig) -> list[float]:
    seconds = []
    for _ in range(ALERTS):
        seconds.append(await timed(pawl.alert("cart")))
        await asyncio.sleep(0.05)
    return seconds


async def receiver(pawl: Rig) -> None:
    quiet, flooded, statuses, pipe = list[float](), list[float](), Counter[str](), asyncio.subprocess.PIPE
    await alerts(pawl)
    for _ in range(ROUNDS):
        quiet += await alerts(pawl)
        command = (sys.executable, "-m", "benchmarks.otlp", pawl.bot.url)
        sender = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        assert sender.stdout
        try:
            await asyncio.wait_for(sender.stdout.readline(), 60)
            flooded += await alerts(pawl)
        finally:
            statuses.update(json.loads((await sender.communicate(b"\n"))[0]))
    for name, place in (("median", 49), ("p95", 94)):
        before, during = (statistics.quantiles(one, n=100)[place] * 1000 for one in (quiet, flooded))
        figure = f"{during:.1f} ms against {before:.1f} ms, {during / before:.2f} times"
        report(f"an alert's {name} time to be stored in a flood", figure, during / before <= MOST_DELAY)
    report(
        "batches of 1,000 spans, by status", f"{dict(statuses)}; the server has {pawl.bot.megabytes:.0f} MB"
    )


async def main() -> None:
    with TemporaryDirectory() as folder:
        async with rig(Path(folder) / "pawl.db", telemetry={"receiver": {"max_megabytes": 32}}) as pawl:
            await receiver(pawl)
    with TemporaryDirectory() as folder:
        await files(Path(folder))


if __name__ == "__main__":
    asyncio.run(flood(sys.argv[1]) if sys.argv[1:] else main())
