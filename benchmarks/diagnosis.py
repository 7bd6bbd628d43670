"""Measures diagnosis from traces: accuracy under sampling, time against another checkout, and growth.

python -m benchmarks.diagnosis sampled CASES
python -m benchmarks.diagnosis time CASES CHECKOUT
python -m benchmarks.diagnosis growth CASES
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

HERE = Path(__file__).parent.parent
FIGURES = ("top1", "total", "verified_first_right", "verified_wrong", "verified_wrong_anywhere")
GROWTH = 10
HALF = """SELECT COLUMNS(lambda name: name != 'ItemCount'), 2 AS ItemCount FROM read_parquet($source)
    WHERE md5_number(concat(AppRoleName, OperationId, '{seed}')) % 2 = 0"""
COPIES = f"""SELECT * EXCLUDE (range) REPLACE (concat(OperationId, '-', range) AS OperationId)
    FROM read_parquet($source), range({GROWTH})"""


class Run(NamedTuple):
    report: dict[str, Any]
    seconds: float
    """Processor time, which other work on the machine changes least."""
    megabytes: float


def evaluate(cases: Path, checkout: Path = HERE) -> Run:
    """Runs a checkout's `pawl evaluate` in a process of its own."""
    command = [sys.executable, "-m", "bot", "evaluate", str(cases.resolve()), "--json"]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    with subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return Run(report, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def rewrite(case: Path, target: Path, select: str) -> None:
    """Copies a case, with the rows that belong to traces passed through a query."""
    target.mkdir(parents=True)
    with duckdb.connect() as database:
        for path in case.iterdir():
            if path.suffix == ".parquet" and "OperationId" in database.read_parquet(str(path)).columns:
                places = {"source": str(path), "target": str(target / path.name)}
                database.execute(f"COPY ({select}) TO $target (FORMAT parquet)", places)
            else:
                shutil.copyfile(path, target / path.name)


def folders(cases: Path) -> list[Path]:
    return sorted(path.parent for path in cases.glob("*/alert.json"))


def sampled(cases: Path, scratch: Path, seed: int) -> None:
    """Each service keeps its own half of the traces."""
    for case in folders(cases):
        rewrite(case, scratch / case.name, HALF.format(seed=seed))
    shutil.copyfile(cases / "truth.json", scratch / "truth.json")
    report = evaluate(scratch).report
    print({name: report[name] for name in FIGURES})


def against(cases: Path, checkout: Path) -> None:
    theirs, ours = evaluate(cases, checkout), evaluate(cases)
    print({name: ours.report[name] for name in FIGURES})
    print(f"{ours.seconds:.1f} s against {theirs.seconds:.1f} s: {ours.seconds / theirs.seconds:.2f} times")


def growth(cases: Path, scratch: Path) -> None:
    """The largest case, with each trace once and then ten times."""
    case = max(folders(cases), key=lambda one: sum(path.stat().st_size for path in one.iterdir()))
    runs = []
    for name, select in (("once", "FROM read_parquet($source)"), ("many", COPIES)):
        rewrite(case, scratch / name / case.name, select)
        shutil.copyfile(cases / "truth.json", scratch / name / "truth.json")
        runs.append(evaluate(scratch / name))
        print(f"{name}: {runs[-1].seconds:.1f} s, {runs[-1].megabytes:.0f} MB, {runs[-1].report['cases']}")
    time, memory = runs[1].seconds / runs[0].seconds, runs[1].megabytes / runs[0].megabytes
    print(f"At {GROWTH} times the spans: {time:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["sampled", "time", "growth"])
    parser.add_argument("cases", type=Path)
    parser.add_argument("checkout", type=Path, nargs="?", default=HERE)
    parser.add_argument("--seed", type=int, default=0, help="picks another half")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        if given.measure == "sampled":
            sampled(given.cases, Path(folder), given.seed)
        elif given.measure == "time":
            against(given.cases, given.checkout)
        else:
            growth(given.cases, Path(folder))
