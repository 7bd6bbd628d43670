"""An hour in the shop, what went wrong after it, and the alert that followed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from bot.demo.alerts import azure_alert
from bot.demo.shop.faults import Fault, Release
from bot.demo.shop.simulation import MEAN_ARRIVAL_MS, Row, simulate
from bot.demo.shop.tables import write_tables
from bot.demo.shop.topology import ENTRY

HEALTHY = timedelta(hours=1)
FAULTY = timedelta(minutes=10)

_FAILED_PERCENT_LIMIT = 5
_SLOWER_LIMIT = 1.25


def write_telemetry(
    folder: Path,
    now: datetime,
    fault: Fault | None,
    seed: int = 0,
    *,
    releases: Sequence[Release] = (),
    alerting: str = ENTRY,
    window: timedelta | None = None,
    arrival_ms: float = MEAN_ARRIVAL_MS,
) -> dict[str, Any]:
    """Writes the workspace's tables up to `now`, and returns Azure Monitor's alert on `alerting`.

    With no fault the alert is a false alarm. Its window starts with the fault, unless it has a length.
    """
    onset = fault.start if fault and fault.start else now - FAULTY
    if onset >= now:
        raise ValueError("The fault must start before the telemetry ends")
    start = now - window if window else onset
    fault = fault and replace(fault, start=onset)
    tables = simulate(min(onset, start) - HEALTHY, now, fault, releases, Random(seed), arrival_ms)
    write_tables(folder, tables)
    visits = [row for row in tables["AppRequests"] if row["AppRoleName"] == alerting]
    cut = start.timestamp() * 1000
    rule, measured = _breach(
        alerting,
        [row for row in visits if row["TimeGenerated"] < cut],
        [row for row in visits if row["TimeGenerated"] >= cut],
    )
    return azure_alert(
        alerting,
        rule=rule,
        alert_id=str(uuid5(NAMESPACE_URL, f"{now.isoformat()}/{alerting}/{seed}/{measured}")),
        window=(start, now),
        description="Raised on the sample shop's simulated traffic.",
        measured=measured,
    )


def write_later_telemetry(
    folder: Path,
    since: datetime,
    until: datetime,
    fault: Fault | None,
    seed: int = 1,
    *,
    releases: Sequence[Release] = (),
    arrival_ms: float = MEAN_ARRIVAL_MS,
) -> None:
    """Writes the traffic that follows an alert. Written again, it differs only from the fault's next turn."""
    write_tables(folder, simulate(since, until, fault, releases, Random(seed), arrival_ms), " (later)")


def _breach(
    service: str, before: list[Row], during: list[Row]
) -> tuple[str | None, tuple[str, float, float] | None]:
    """The rule that the service's requests broke, with its measure, value and threshold."""
    if not during:
        return None, None
    failed = 100 * fmean(not row["Success"] for row in during)
    if failed > _FAILED_PERCENT_LIMIT:
        return f"{service} is failing", ("failed %", round(failed), _FAILED_PERCENT_LIMIT)
    usual, mean = (fmean(row["DurationMs"] for row in rows) for rows in (before, during))
    if mean > (limit := round(usual * _SLOWER_LIMIT, -1)):
        return f"{service} is slow", ("mean response ms", round(mean), limit)
    return None, None
