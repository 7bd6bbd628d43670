"""Makes a sender's JSON fit to store, whatever its shape."""

import json

from pydantic import JsonValue

from domain.base import shorten
from handlers.alerts.fields import LINK_LIMIT, clean, clean_name, marker_for
from handlers.alerts.settings import AlertSettings

MOST_CHARACTERS = 60_000
_IDS = ("alertname", "rulename", "fingerprint", "alertRule", "configurationItems")


def redacted_body(body: JsonValue, settings: AlertSettings) -> JsonValue:
    """The same shape, so that it can be read again. One that is too large becomes the start of its text."""
    scopes = (name for names in settings.scope_labels.values() for name in names)
    placing = (*settings.service_labels, *settings.workload_labels, *settings.environment_labels, *scopes)
    names = {name.lower() for name in (*_IDS, *placing)}

    def walk(value: JsonValue, name: str) -> JsonValue:
        if marker := value is not None and marker_for(name):
            return marker
        if isinstance(value, list):
            return [walk(item, name) for item in value]
        if isinstance(value, dict):
            # Azure writes a dimension as {"name": ..., "value": ...}.
            paired = clean_name(str(value.get("name") or value.get("Name") or ""))
            cleaned = ((clean_name(key), item) for key, item in value.items())
            return {key: walk(item, paired if key.lower() == "value" else key) for key, item in cleaned}
        if isinstance(value, str):
            return clean_name(value) if name.lower() in names else clean(value, LINK_LIMIT)
        return value

    text = json.dumps(redacted := walk(body, ""))
    return redacted if len(text) <= MOST_CHARACTERS else shorten(text, MOST_CHARACTERS)
