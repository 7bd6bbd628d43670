"""Reads from an alert's labels what it is about: the service, where that runs, and which instance."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import translate
from functools import lru_cache

from handlers.alerts.fields import MAX_LABELS, NAME_LIMIT, clean_facts, clean_name
from handlers.alerts.settings import AlertSettings, by_name, first_of

INSTANCE_PARTS = 3

# Kubernetes draws its suffixes from an alphabet with no vowels, so they are not mistaken for words.
_HASH = r"(?:[bcdfghjklmnpqrstvwxz\d]{6,10}|(?=[a-z]*\d)[a-z\d]{8,10})"
_SUFFIXES = {
    "pod": re.compile(
        rf"-(?:{_HASH}-[a-z\d]{{5}}|[bcdfghjklmnpqrstvwxz]{{5}}|(?=[a-z]*\d)[a-z\d]{{5}}|\d+)$"
    ),
    "replicaset": re.compile(rf"-{_HASH}$"),
    "job_name": re.compile(r"-\d{8,10}$"),
}
_PROBED_HOST = re.compile(r"(?i)https?://(?:[^/@]*@)?([^/:?#\[]+)")
_NOT_AN_INSTANCE = frozenset(
    {"alertname", "rulename", "grafana_folder", "datasource_uid", "ref_id", "prometheus", "endpoint", "team"}
)


class Labels:
    """An alert's labels, or Azure's dimensions and properties. What it returns is fit to store."""

    def __init__(self, labels: Mapping[str, str], settings: AlertSettings) -> None:
        self._given = labels
        self._settings = settings
        self._named = named = by_name(labels)
        # On a clash Prometheus keeps the scraped target's label, and renames the metric's own.
        named |= {name[9:]: value for name, value in named.items() if name.startswith("exported_")}
        self.environment = clean_name(first_of(named, settings.environment_labels)) or None
        self.scope = {
            part: name
            for part, names in settings.scope_labels.items()
            if (name := clean_name(first_of(named, names)))
        }

    @property
    def from_exporter(self) -> bool:
        return any(self._is_exporter(self._named.get(name, "")) for name in ("job", "service"))

    def service(self) -> str:
        """The first service label, but the workload before any that an exporter may have left."""
        names = [value for name in self._settings.service_labels if (value := self._named.get(name.lower()))]
        if names and not self._is_exporter(names[0]):
            return clean_name(names[0])
        others = (name for name in names if not self._is_exporter(name))
        return clean_name(self._workload() or next(others, ""))

    def instance(self, dimensions: Iterable[str], resource: str = "") -> str:
        """The values of the instance labels or, failing those, whichever dimensions say something new."""
        names = [name.lower() for name in self._settings.instance_labels]
        values = {name: self._named[name] for name in names if not self._is_absent(name)}
        if values.keys() & {"pod", "node"} or "kube-state-metrics" in self._named.get("job", ""):
            values.pop("instance", None)  # only the address that was scraped
        parts = list(values.values()) or self._other_labels(dimensions)
        return clean_name(", ".join([*dict.fromkeys(filter(None, [resource, *parts]))][:INSTANCE_PARTS]))

    def for_routes(self, more: Mapping[str, str]) -> dict[str, str]:
        """The labels, with `environment` and the scope under those names whatever the sender calls them."""
        labels = self.scope | ({"environment": self.environment} if self.environment else {})
        labels |= {name: value for name, value in more.items() if value}
        rest = ((name, value) for name, value in self._given.items() if name not in labels)
        return labels | clean_facts(rest, MAX_LABELS - len(labels))

    def _workload(self) -> str:
        for name in map(str.lower, self._settings.workload_labels):
            if not self._is_absent(name):
                value, suffix = self._named[name], _SUFFIXES.get(name)
                return suffix.sub("", value) if suffix else value
        probed = _PROBED_HOST.match(self._named.get("instance", "")) if self.from_exporter else None
        return probed[1] if probed else ""

    def _other_labels(self, names: Iterable[str]) -> list[str]:
        settings = self._settings
        read = (settings.service_labels, settings.workload_labels, settings.instance_labels)
        placing = (settings.severity_labels, settings.environment_labels, *settings.scope_labels.values())
        used = _lowered(*read, *placing)
        others = ((name, self._given[name]) for name in names if name.lower() not in used)
        return [f"{name}={value}" for name, value in clean_facts(others, INSTANCE_PARTS).items()]

    def _is_absent(self, name: str) -> bool:
        """An exporter's own pod or container is as good as none."""
        return name not in self._named or (name != "instance" and self._is_exporter(self._named[name]))

    def _is_exporter(self, value: str) -> bool:
        return bool(_any_of(self._settings.exporters).match(value[:NAME_LIMIT].lower()))


@lru_cache(maxsize=16)
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(translate(pattern.lower()) for pattern in patterns) or "(?!)")


@lru_cache(maxsize=16)
def _lowered(*groups: tuple[str, ...]) -> frozenset[str]:
    return _NOT_AN_INSTANCE | {name.lower() for names in groups for name in names}
