"""Alertmanager webhooks, for tests that need no real Alertmanager."""

import json


class Sender:
    """Remembers when each alert started, as Alertmanager does."""

    def __init__(self, pawl):
        self._pawl = pawl
        self._starts = {}

    def entry(self, rule, resolved=False, **labels):
        labels = {"alertname": rule, "service": "checkout", "severity": "critical"} | labels
        name, now = json.dumps(labels, sort_keys=True), self._pawl.clock().isoformat()
        start = self._starts.pop(name, now) if resolved else self._starts.setdefault(name, now)
        return {
            "status": "resolved" if resolved else "firing",
            "labels": labels,
            "startsAt": start,
            "endsAt": now if resolved else "0001-01-01T00:00:00Z",
            "fingerprint": name,
        }

    async def send(self, *entries):
        """Returns the incidents that the reply names, once the cards have been sent."""
        reply = await self._pawl.post("/v1/alerts/alertmanager", {"alerts": list(entries)})
        assert reply.status == 202, reply.text
        await self._pawl.settle()
        return reply.json["incidents"]

    async def fire(self, rule, **labels):
        [incident] = await self.send(self.entry(rule, **labels))
        return incident

    async def clear(self, rule, **labels):
        return await self.send(self.entry(rule, resolved=True, **labels))
