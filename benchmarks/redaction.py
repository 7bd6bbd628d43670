"""Times redaction against an earlier commit's, and on long inputs that are made to be slow.

    python -m benchmarks.redaction COMMIT

COMMIT is one whose redaction is the single file domain/redaction.py.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from domain.redaction import redact

ALERT = [
    "KubePodCrashLooping",
    "Pod is crash looping.",
    'Pod shop/checkout-7d9f8b6c5d-x2k9p (checkout) is in waiting state (reason: "CrashLoopBackOff").',
    "p95 latency is 2.41 s over the last 5 minutes, above the threshold of 800 ms",
    "https://runbooks.example.com/runbooks/kubernetes/kubepodcrashlooping",
    "http://prometheus:9090/graph?g0.expr=max_over_time%28kube_pod_status%5B5m%5D%29+%3E%3D+1&g0.tab=1",
    "checkout-7d9f8b6c5d-x2k9p",
    "41111111-1111-1111-1111-111111111111",
    "10.244.3.17:8080",
    "kube-state-metrics",
    "monitoring/k8s",
    "production",
    "checkout",
    "critical",
    "shop",
]
REPEATED = [
    *"a 1 1. a. a: a@ a- \\ +1 :// ://a: eyJ sk- key key= token: password= pwd={ <password> 2a00:".split(),  # noqa: SIM905
    *(
        "curl ",
        "mysql -p",
        "echo a ",
        "bearer ",
        "cookie: a=b;",
        'password="',
        "password is ",
        "password: |\n ",
    ),
    *('{"name":"token","value":', "a@b.co ", "://a:b@", "token=a&", "-----BEGIN " + "PRIVATE KEY-----"),
]


def seconds(hide: Callable[[str], str], texts: list[str]) -> float:
    start = time.process_time()
    for text in texts:
        hide(text)
    return time.process_time() - start


def growth(piece: str) -> tuple[float, float]:
    """The time for 160 kB of the piece as a multiple of the time for 20 kB, and in seconds."""
    short, long = (
        min(seconds(redact, [piece * (size // len(piece)) + " 1234 a@b"]) for _ in range(3))
        for size in (20_000, 160_000)
    )
    return long / short, long


def main(commit: str) -> bool:
    earlier: dict[str, Any] = {}
    exec(subprocess.check_output(["git", "show", f"{commit}:domain/redaction.py"]), earlier)
    rounds = [(seconds(redact, ALERT * 100), seconds(earlier["redact"], ALERT * 100)) for _ in range(15)]
    now, then = map(min, zip(*rounds, strict=True))
    print(f"An ordinary alert: {now * 1e4:.0f} µs, {now / then:.2f} of the time at {commit}")
    grown = {piece: growth(piece) for piece in REPEATED}
    steepest, slowest = max(grown, key=lambda p: grown[p][0]), max(grown, key=lambda p: grown[p][1])
    print(f"8 times the text takes at most {grown[steepest][0]:.1f} times as long ({steepest!r})")
    print(f"The slowest of {len(grown)} inputs of 160 kB takes {grown[slowest][1]:.2f} s ({slowest!r})")
    return now <= then and grown[steepest][0] < 16


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    sys.exit(not main(parser.parse_args().commit))
