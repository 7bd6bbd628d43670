"""Turns templates into responses. Every value is escaped, and no page may run or load anything foreign."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.console.sign_in import HOME
from cards.elements import UNSEEN, Json
from cards.links import RECORD_ID
from domain.base import fingerprint, shorten
from domain.redaction import redact, redact_secrets
from domain.references import page_of
from domain.text import as_text, counted, duration

# Named here because Windows takes types from its registry, where .js is often text/plain.
CONTENT_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

_TEXT_BLOCK = re.compile(r"\{\{DATE\((?P<time>\S+), SHORT\)\}\} \{\{TIME\(\S+\)\}\}|</?at>|\*\*")


def content_policy(script: str = "", connect: str = "", framed_by: str = "'none'") -> dict[str, str]:
    return {
        "Content-Security-Policy": (
            f"default-src 'none'; script-src 'self' {script}; style-src 'self'; img-src 'self'; "
            f"connect-src 'self' {connect}; base-uri 'none'; form-action 'self'; frame-ancestors {framed_by}"
        )
    }


def _href(record_id: str) -> str | None:
    return HOME + page if (page := page_of(record_id)) else None


def _pieces(text: str) -> list[tuple[str, str | None]]:
    """The text, cut so that each record's id comes with the address of its page."""
    return [(piece, _href(piece) if place % 2 else None) for place, piece in enumerate(RECORD_ID.split(text))]


def _text_block(text: str) -> Iterator[str | datetime]:
    """A TextBlock holds only Pawl's own words, mentions and times."""
    for place, piece in enumerate(_TEXT_BLOCK.split(text)):
        if piece:
            yield datetime.fromisoformat(piece) if place % 2 else piece


def _form_id(actions: list[Json]) -> str:
    """The same for every revision, so that what is typed in it can be kept."""
    return fingerprint(
        *(as_text([one["verb"], one["title"], one["data"] | {"revision": 0}]) for one in actions)
    )[:12]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "as_text": as_text,
    "cell": _cell,
    "counted": counted,
    "duration": lambda length: duration(
        length if isinstance(length, timedelta) else timedelta(seconds=length)
    ),
    "form_id": _form_id,
    "href": _href,
    "key": lambda value: fingerprint(as_text(value))[:12],
    "pieces": _pieces,
    "redact": redact,
    "redact_secrets": redact_secrets,
    "shorten": shorten,
    "text_block": _text_block,
    "utc": lambda time, form="%d %b %Y, %H:%M UTC": time.astimezone(UTC).strftime(form),
}
_templates.tests["web_address"] = lambda url: bool(url and re.match(r"(?i)https?://", url))


def render(template: str, status: int = 200, **values: Any) -> web.Response:
    page = UNSEEN.sub("\ufffd", _templates.get_template(template).render(values))
    return web.Response(
        body=page.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )
