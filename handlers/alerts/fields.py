"""Makes any sender's text, facts, links and identity fit to store and show."""

import re
import string
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import quote

from domain.base import fingerprint, shorten
from domain.redaction import redact, redact_name

NAME_LIMIT = 120
TITLE_LIMIT = 200
DESCRIPTION_LIMIT = 1000
FACT_LIMIT = 300
MAX_FACTS = 20
MAX_LABELS = 50
LINK_LIMIT = 2048
UNKNOWN_TIME = datetime(1970, 1, 1, tzinfo=UTC)

# Redaction sees this far past the cut, so that a secret which straddles it is still recognised.
_LOOK_AHEAD = 2048
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_WEB = re.compile(r"(?i:https?)://[A-Za-z0-9._-]+(?::\d+)?(?:[/?#][!#-;=?-\[\]-~]*)?")

# A storm repeats its texts, and redaction is most of the work of reading an alert.
_redact = lru_cache(maxsize=4096)(redact)
_redact_name = lru_cache(maxsize=4096)(redact_name)

alert_key = fingerprint
"""A short key that is safe in any store, and the same whenever the parts are."""


def _line(text: str) -> str:
    return " ".join((text if text.isprintable() else _UNPRINTABLE.sub("", text)).split())


def clean(text: str, limit: int) -> str:
    """One redacted line of at most `limit` characters."""
    return shorten(_redact(_line(text)[: limit + _LOOK_AHEAD]), limit) if text else ""


def clean_name(text: str) -> str:
    """A name with no secret in it. Different names stay different, even when they are cut."""
    if not text:
        return ""
    line = _line(text)
    name = _redact_name(line[: NAME_LIMIT + _LOOK_AHEAD])
    return name if len(name) <= NAME_LIMIT else shorten(name, NAME_LIMIT - 8) + fingerprint(line)[:8]


def clean_facts(facts: Iterable[tuple[str, str]], most: int = MAX_FACTS) -> dict[str, str]:
    """The first facts that have a value. Each is redacted with its name, which may mark it as secret."""
    kept: dict[str, str] = {}
    for raw_name, raw_value in facts:
        if len(kept) == most:
            break
        is_short = len(raw_name) + len(raw_value) <= FACT_LIMIT
        name, value = (_short_fact if is_short else _fact)(raw_name, raw_value)
        if name and value:
            kept.setdefault(name, value)
    return kept


def _fact(raw_name: str, raw_value: str) -> tuple[str, str]:
    name, value = clean(raw_name, NAME_LIMIT), clean(raw_value, FACT_LIMIT)
    return name, value and (marker_for(name) or value)


_short_fact = lru_cache(maxsize=4096)(_fact)


@lru_cache(maxsize=1024)
def marker_for(name: str) -> str | None:
    """What stands in for any value of this name, if the name alone marks it as secret or personal."""
    probe = "0000000"
    value = redact(f"{name}={probe}").rpartition("=")[2]
    return None if value == probe else value


def web_link(url: str) -> str | None:
    """The address, if it is plain http or https and carries no secret. A link is never cut."""
    url = url.strip()
    if not url or len(url) > LINK_LIMIT:
        return None
    if not url.isascii():
        url = quote(url, safe=string.printable, errors="replace")
    return url if len(url) <= LINK_LIMIT and _WEB.fullmatch(url) and _redact(url) == url else None


def https_link(url: str) -> str | None:
    return web_link(url) if url.lstrip()[:6].lower() == "https:" else None


def known_time(time: datetime | None) -> datetime | None:
    """The time in UTC, which is also what no zone means. None for a placeholder such as the year 1."""
    if time is None:
        return None
    try:
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        return None
    return time if time > UNKNOWN_TIME else None
