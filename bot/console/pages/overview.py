"""What needs someone now, who is on call, the statistics, and Pawl's own health."""

from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel, Field

from bot.console.charts import Plot, bar_plot, line_plot
from bot.console.pages.visit import Page, Visit
from cards.stats import figures_of
from domain.chart import figure
from domain.figures import DayFigures, Sample, loads
from domain.risk import Risk
from domain.workflow import ALL
from handlers.commands.reports import MOST_DAYS, USUAL_DAYS
from handlers.duties import duties_of
from pipelines.inbox import read_pending
from pipelines.incident.finding import Filter, find_incidents

OPEN_SHOWN = 6


class Period(BaseModel):
    days: int = Field(USUAL_DAYS, ge=1, le=MOST_DAYS)


async def overview(visit: Visit) -> Page:
    pawl, person = visit.pawl, visit.person
    days = await pawl.index.days(visit.query(Period).days)
    pending = await read_pending(pawl.index, pawl.records.clock())
    switches = [await pawl.switches.read(name) for name in (ALL, *pawl.switches.names)]
    duties, teams = await duties_of(pawl)
    return Page(
        "overview.html",
        "Overview",
        incidents=await find_incidents(pawl.records, Filter(), OPEN_SHOWN, partial(pawl.access.sees, person)),
        mine=sum(one.is_for(person, pawl.roles) for one in pending.values()),
        risks=(await pawl.index.open(Risk, 1))[1],
        held=len(await pawl.oversight.stuck()),
        stopped=[one for one in switches if one.kill_switch],
        duties=duties,
        teams=teams,
        write_fault=await visit.health.write_fault(),
        vitals=await visit.health.vitals(),
        has_channel=(await pawl.channels.directory()).choose() is not None,
        days=len(days),
        figures=[one for group in figures_of(days) for one in group],
        opened=bar_plot(
            "Incidents each day", [(day.created_at, Sample("incidents", [day]).cases) for day in days]
        ),
        medians=[_median(days, "acknowledge"), _median(days, "resolve")],
        loads=loads(days),
    )


def _median(days: Sequence[DayFigures], step: str) -> Plot | None:
    samples = [(day.created_at, Sample(f"{step}_seconds", [day])) for day in days]
    points = [(at, sample.median) for at, sample in samples if sample.cases]
    most = max((seconds for _, seconds in points), default=0)
    unit, size = ("h", 3600) if most >= 7200 else ("min", 60) if most >= 120 else ("s", 1)
    title = f"Median time to {step}"
    return line_plot(
        title,
        {title: [(at, one / size) for at, one in points]},
        lambda value: figure(value, unit),
        daily=True,
    )
