"""Time and memory of a Kubernetes diagnosis at ten times the objects, and its accuracy on saved cases.

python -m benchmarks.clusters [FOLDER_OF_CASES]
"""

import asyncio
import gc
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import report
from pipelines.incident.cluster import saved_cluster
from tests.support.cluster import App, Cluster, alert, investigate

SMALL, LARGE = 50, 500
ROUNDS = 5


def cluster_of(workloads: int) -> Cluster:
    """Each workload calls two others and has events and a log. One in ten crashes."""
    cluster = Cluster()
    for number in range(workloads):
        if number % 10 == 0:
            cluster.node(f"node{number // 10}")
        calls = {"NEXT_ADDR": f"app{number // 2}:8080", "DB_HOST": "store"}
        app = App(cluster, f"app{number}", f"node{number // 10}", env=calls)
        app.logs("GET /items 200\n" * 60)
        for _ in range(10):
            app.event("Unhealthy", "Readiness probe failed: connection refused", 599)
        if number % 10 == 9:
            app.crashes("panic: nil map")
    return cluster


async def seconds(folder: Path) -> float:
    gc.collect()
    began = time.process_time()
    found = await investigate(await saved_cluster(folder), alert())
    assert found.hypotheses[0].verdict == "verified"
    return time.process_time() - began


async def peak_bytes(folder: Path) -> int:
    tracemalloc.start()
    await seconds(folder)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


async def main() -> None:
    with TemporaryDirectory() as scratch:
        clusters = [cluster_of(size) for size in (SMALL, LARGE)]
        report("Objects", " and ".join(f"{len(one.items):,}" for one in clusters))
        folders = [one.save(Path(scratch, str(place))) for place, one in enumerate(clusters)]
        del clusters
        rounds = [[await seconds(folder) for folder in folders] for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        report("CPU time", f"{small:.2f} s and {large:.2f} s, {large / small:.1f} times", large <= 10 * small)
        small, large = [await peak_bytes(folder) / 2**20 for folder in folders]
        report("Memory", f"{small:.1f} MB and {large:.1f} MB, {large / small:.1f} times", large <= 10 * small)


if __name__ == "__main__":
    asyncio.run(main())
    for cases in sys.argv[1:]:
        subprocess.run([sys.executable, "-m", "bot", "evaluate", cases], check=True)
