"""The console's pages, by their path."""

from collections.abc import Awaitable, Callable

from bot.console.pages import approvals, autonomy, incident, incidents, insights, overview, risks, runs
from bot.console.pages.visit import Page, Visit

PAGES: dict[str, Callable[[Visit], Awaitable[Page]]] = {
    "": overview.overview,
    "incidents": incidents.search,
    "incidents/{id}": incident.incident,
    "incidents/{id}/results/{result}": incident.result,
    "approvals": approvals.inbox,
    "approvals/{id}": approvals.approval,
    "risks": risks.board,
    "risks/insights": insights.insights,
    "risks/{id}": risks.risk,
    "autonomy": autonomy.everything,
    "autonomy/{name}": autonomy.one,
    "runs": runs.search,
    "runs/{id}": runs.run,
}
