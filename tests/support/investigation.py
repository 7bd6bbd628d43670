"""The sample shop's telemetry, and an investigation of it."""

from datetime import UTC, datetime

from clients.prompts import Prompts
from clients.telemetry.folder import FolderTelemetry
from domain.investigation import Investigation
from handlers.alerts.azure_monitor import parse
from pipelines.incident.investigation import InvestigationSettings, Investigator, MemoryJournal
from tests.support.remembering import write_telemetry

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)


def shop(folder, fault, seed=0):
    """The alert, and a source that holds the telemetry."""
    return parse(write_telemetry(folder, NOW, fault, seed))[0], FolderTelemetry(folder)


def investigator(source, model=None, **settings):
    return Investigator(InvestigationSettings(**settings), source, model, Prompts(), lambda: NOW)


async def investigate(alert, source, model=None, journal=None, **fields):
    state = Investigation(started_at=NOW, **fields)
    return await investigator(source, model).run(alert, state, journal or MemoryJournal())
