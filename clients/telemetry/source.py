"""A workspace or a folder as one of an investigation's sources."""

from clients.telemetry.base import Reader, Telemetry
from domain.alert import Alert


class KqlSource:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry

    def about(self, alert: Alert) -> Reader:
        return self._telemetry

    async def close(self) -> None:
        await self._telemetry.close()
