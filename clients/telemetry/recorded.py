"""Answers a query with the result that it had during a past investigation."""

from collections.abc import Mapping

from clients.telemetry.base import Request, Table, TelemetryError
from domain.alert import Alert

NOT_RECORDED = "it was not recorded with this case"


class RecordedTelemetry:
    def __init__(self, results: Mapping[str, Table]) -> None:
        """`results` is keyed by a query's whole text: with another argument or body it is another query."""
        self._results = results

    def about(self, alert: Alert) -> "RecordedTelemetry":
        return self

    async def query(self, kql: Request) -> Table:
        if kql.text not in self._results:
            raise TelemetryError(NOT_RECORDED)
        return self._results[kql.text].model_copy(deep=True)

    async def close(self) -> None:
        """Nothing is held open."""
