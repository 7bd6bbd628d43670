"""Judges from the symptom's own query whether a service has recovered since an action."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from clients.telemetry.base import Table, number
from domain.mitigation import Recovery
from domain.text import counted
from pipelines.incident.investigation.charts import periods_of
from pipelines.incident.investigation.inquiry import Inquiry
from pipelines.incident.investigation.onset import Measure
from pipelines.incident.investigation.survey import finding_of
from pipelines.incident.investigation.trend import trend_of

COVERED = 0.8
"""Data must reach this far into the watch, or more is waited for."""
UNSEEN = "the service's requests did not show the symptom, so they cannot show its end"


@dataclass(frozen=True)
class Times:
    healthy_until: datetime
    onset: datetime | None
    acted: datetime | None
    """Set if the action is known to have taken effect then, and no earlier."""
    since: datetime
    until: datetime
    watch: timedelta


class Verdict(NamedTuple):
    recovery: Recovery
    figures: str
    """A clause."""
    final: bool = True
    """False if later data may change it."""
    symptom: Measure | None = None
    unseen: bool = False
    """Whether requests cannot show this fault at all."""


def from_timeline(table: Table, period: timedelta, times: Times) -> Verdict:
    """By the latest stretch of data, or by all since the action where that stretch is too thin."""
    trend = partial(trend_of, table, times.healthy_until, onset=times.onset)
    ends = [one.at + period for one in periods_of(table, "failures") if times.since <= one.at < times.until]
    reach = min(max(ends, default=times.since), times.until)
    now = trend(max(times.since, reach - times.watch), times.until)
    if now.state == "unknown":
        now = trend(times.since, times.until)
    if now.state == "unknown":
        return Verdict("unknown", now.figures, False, now.symptom)
    if reach - times.since < COVERED * times.watch:
        return Verdict(
            "unknown", f"the data stops too soon after the action ({now.figures})", False, now.symptom
        )
    if now.state == "abnormal":
        improving = trend(reach - times.watch / 2, times.until).state == "normal"
        return Verdict("not-recovered", now.figures, not improving, now.symptom)
    if now.symptom is None:
        return Verdict("unknown", f"{UNSEEN} ({now.figures})", unseen=True)
    if times.acted and trend(times.acted - times.watch, times.acted - period).state == "normal":
        return Verdict(
            "unknown", f"it was back to normal before the action ({now.figures})", True, now.symptom
        )
    return Verdict("recovered", now.figures, True, now.symptom)


async def from_cluster(inquiry: Inquiry, services: Collection[str]) -> Verdict:
    """For a fault that only a cluster showed. Its workloads must be ready, and free of any fault."""
    checks = [one for one in inquiry.catalog if one.language == "cluster" and one.rule]
    survey = inquiry.survey
    await survey.outline(None, checks)
    if any(one.id not in survey.runs or survey.runs[one.id].status != "ok" for one in checks):
        return Verdict("unknown", "the cluster could not be read whole", False)
    for check in checks:
        for row in survey.tables[check.id].records():
            if row.get("Service") in services and check.test.judge(row):
                return Verdict("not-recovered", finding_of(check, row).line)
    own = [row for row in survey.rows("services") if row["Service"] in services and "Ready" in row]
    if gone := set(services) - {row["Service"] for row in own}:
        return Verdict("unknown", f"the cluster has no workload {min(gone)}", False)
    counts = [(number(row, "Ready"), number(row, "Wanted")) for row in own if row["Wanted"] is not None]
    ready, wanted = sum(min(pair) for pair in counts), sum(pair[1] for pair in counts)
    names = ", ".join(sorted(services))
    pods = f"{ready:.0f} of {counted(round(wanted), 'pod')} of {names} ready, and " if counts else ""
    figures = f"{pods}none of {len(checks)} cluster checks finds a fault in {'it' if pods else names} now"
    short = bool(counts) and not 0 < wanted <= ready
    return Verdict("unknown" if short else "recovered", figures, not short)
