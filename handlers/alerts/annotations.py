"""Reads the annotations of a Prometheus or Grafana rule: its words, its links and the rest."""

from collections.abc import Mapping

from handlers.alerts.fields import web_link

_RUNBOOK = ("runbook_url", "runbook", "runbookurl", "runbook_link", "playbook", "playbook_url")
_DASHBOARD = ("dashboard_url", "dashboard", "dashboardurl", "dashboard_link", "grafana_url", "grafana")


class Annotations:
    """Each annotation ends up in one place. One that should be a link, and is not, stays a fact."""

    def __init__(self, annotations: Mapping[str, str]) -> None:
        # Names such as `__dashboardUid__` are Grafana's own.
        self._left = {
            name.lower(): (name, text)
            for name, text in annotations.items()
            if text.strip() and not name.startswith("__")
        }
        self.summary = self._text("summary", "title")
        self.description = self._text("description", "message")
        self.runbook = self._link(_RUNBOOK)
        self.dashboard = self._link(_DASHBOARD)
        self.facts = list(self._left.values())

    def _text(self, *names: str) -> str:
        return next((self._left.pop(name)[1] for name in names if name in self._left), "")

    def _link(self, names: tuple[str, ...]) -> str | None:
        for name in names:
            if name in self._left and (link := web_link(self._left[name][1])):
                del self._left[name]
                return link
        return None
