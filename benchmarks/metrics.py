"""Accuracy on a folder of cases with metrics only, and time and memory at ten times the series.

    python -m benchmarks.metrics FOLDER

Each case holds `alert.json` and `metrics.om.gz`, and lies on a day of its own. `truth.json` is beside them.
"""

import asyncio
import gzip
import json
import re
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import report
from bot.cli.offline import investigate_files
from clients.prompts import Prompts
from pipelines.incident.investigation import InvestigationSettings
from tests.support.metrics import backfilled

METRICS = "metrics.om.gz"
FEW, MANY, ROUNDS = 3, 30, 3
NAME = re.compile(r'\b((?:service_name|client|server)="[^"]*)"')


@contextmanager
def prometheus(texts: Iterable[str]) -> Iterator[str]:
    with TemporaryDirectory() as folder, backfilled(Path(folder), texts) as url:
        yield url


def metrics_of(case: Path) -> str:
    return gzip.decompress((case / METRICS).read_bytes()).decode()


def accuracy(folder: Path, cases: list[Path]) -> None:
    with prometheus(map(metrics_of, cases)) as url:
        command = [sys.executable, "-m", "bot", "evaluate", str(folder), "--prometheus", url, "--json"]
        said = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    report("Right first", f"{said['top1']} of {said['total'] - said['healthy']}")
    report("Of those, verified", str(said["verified_first_right"]))
    report("Verified but wrong", "{verified_wrong} first, {verified_wrong_anywhere} anywhere".format(**said))
    report(
        "Healthy cases", "{healthy}: {healthy_verified} verified, {healthy_named} with a lead".format(**said)
    )


def cost(case: Path, copies: int) -> tuple[float, int]:
    """The best time of a pass, and Pawl's peak memory, with so many copies of the application."""
    own = metrics_of(case).replace("# EOF\n", "")
    others = (NAME.sub(rf'\1-{copy}"', own) for copy in range(1, copies))
    with prometheus(["".join([own, *others, "# EOF\n"])]) as url:

        def seconds() -> float:
            started, settings = time.perf_counter(), InvestigationSettings()
            found = asyncio.run(
                investigate_files(case / "alert.json", None, settings, None, Prompts(), prometheus=url)
            )
            assert all(run.status == "ok" for run in found.brief_queries()), found.notes
            return time.perf_counter() - started

        best = min(seconds() for _ in range(ROUNDS))
        tracemalloc.start()
        seconds()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return best, peak


def main(folder: Path) -> None:
    if not (cases := sorted(file.parent for file in folder.glob(f"*/{METRICS}"))):
        sys.exit(f"{folder} holds no case with a {METRICS}")
    accuracy(folder, cases)
    (quick, small), (slow, large) = cost(cases[0], FEW), cost(cases[0], MANY)
    report("Time at ten times the series", f"{slow / quick:.1f} times ({slow:.1f} s)", slow <= 10 * quick)
    figure = f"{large / small:.1f} times ({large / 2**20:.0f} MB)"
    report("Memory at ten times the series", figure, large <= 10 * small)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
