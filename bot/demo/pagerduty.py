"""A stand-in for PagerDuty: the Events API v2 with its refusals, and v3 webhooks back."""

import asyncio
import hmac
import json
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Self

import aiohttp
from aiohttp import web

from domain.clock import system_clock

STATES = {"acknowledge": "acknowledged", "resolve": "resolved"}
RESPONDER = {"id": "PRESPND", "type": "user_reference", "summary": "Responder"}
INTEGRATION = {"id": "PINTEGR", "type": "inbound_integration_reference", "summary": "Events API v2"}


@dataclass
class PagerIncident:
    key: str
    title: str
    status: str = "triggered"


class LocalPagerDuty:
    """Like the real one, it reports every change by webhook, those that the Events API made included."""

    def __init__(self) -> None:
        self.routing_key, self.secret = token_hex(16), token_hex(16)
        self.webhook_url = ""
        self.incidents: list[PagerIncident] = []
        self.events: list[dict[str, Any]] = []
        """Those that it accepted."""
        self.failures: list[int] = []
        """Statuses with which to answer the next events."""
        self.sends_keys = True
        """A real webhook may lack `incident_key`."""
        self.answering = asyncio.Event()
        self.answering.set()
        app = web.Application(client_max_size=512 * 1024)
        app.router.add_post("/v2/enqueue", self._enqueue)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    @property
    def settings(self) -> dict[str, str]:
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v2/enqueue"
        return {"url": url, "routing_key": self.routing_key, "webhook_secret": self.secret}

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
        await self._session.close()

    async def move(
        self, incident: PagerIncident, status: str, agent: dict[str, str] | None = RESPONDER
    ) -> int:
        """Changes an incident, as a person would in the app. Returns the status that its webhook got."""
        incident.status = status
        return await self.report(incident, status, agent)

    async def report(
        self, incident: PagerIncident, status: str, agent: dict[str, str] | None = RESPONDER
    ) -> int:
        """Sends a webhook and changes nothing, as a late or repeated delivery does."""
        data = {
            "id": f"Q{self.incidents.index(incident):06}",
            "type": "incident",
            "status": status,
            "title": incident.title,
            "incident_key": incident.key if self.sends_keys else None,
            "resolve_reason": None,
        }
        event = {"id": token_hex(13), "event_type": f"incident.{status}", "resource_type": "incident"}
        body = json.dumps(
            {"event": event | {"occurred_at": system_clock().isoformat(), "agent": agent, "data": data}}
        )
        signed = hmac.digest(self.secret.encode(), body.encode(), "sha256").hex()
        headers = {
            "Content-Type": "application/json",
            "X-PagerDuty-Signature": f"v1={token_hex(32)},v1={signed}",
            "X-Webhook-Id": token_hex(16),
        }
        async with self._session.post(self.webhook_url, data=body, headers=headers) as response:
            return response.status

    async def _enqueue(self, request: web.Request) -> web.Response:
        await self.answering.wait()
        if self.failures:
            return web.Response(status=self.failures.pop(0))
        event = await request.json()
        if fault := self._fault(event):
            return web.json_response({"status": "invalid event", "errors": [fault]}, status=400)
        self.events.append(event)
        key, action = event["dedup_key"], event["event_action"]
        incident = next((one for one in self.incidents if one.key == key and one.status != "resolved"), None)
        if action == "trigger" and incident is None:
            self.incidents.append(incident := PagerIncident(key, event["payload"]["summary"]))
            await self._echo(incident, "triggered")
        elif incident and action != "trigger" and incident.status != STATES[action]:
            await self._echo(incident, STATES[action])
        return web.json_response({"status": "success", "dedup_key": key}, status=202)

    async def _echo(self, incident: PagerIncident, status: str) -> None:
        incident.status = status
        if self.webhook_url:
            await self.report(incident, status, INTEGRATION)

    def _fault(self, event: dict[str, Any]) -> str | None:
        payload = event.get("payload", {})
        faults = {
            "routing_key": event.get("routing_key") != self.routing_key,
            "event_action": event.get("event_action") not in ("trigger", *STATES),
            "dedup_key": not 0 < len(event.get("dedup_key", "")) <= 255,
            "payload": event.get("event_action") == "trigger"
            and not (
                0 < len(payload.get("summary", "")) <= 1024
                and payload.get("source")
                and payload.get("severity") in ("critical", "error", "warning", "info")
            ),
        }
        return next((f"'{name}' is invalid" for name, wrong in faults.items() if wrong), None)
