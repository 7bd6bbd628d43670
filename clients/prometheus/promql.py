"""Writes PromQL: literals that stay one value, placeholders, and the increase of a counter."""

import json
import re
from collections.abc import Mapping
from datetime import datetime

from clients.telemetry.base import Argument

LONGEST_GAP = 900
"""Seconds. A counter's increase over a longer silence is dropped."""

_TOKEN = re.compile(
    r"""(?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)|(?P<comment>\#[^\n]*)"""
    r"""|(?P<regex>[=!]~(?:\s|\#[^\n]*\n)*)?\$(?P<name>[A-Za-z]\w*)|(?P<stray>["'`$])"""
)
_INCREASE = re.compile(r"""\$increase\(\s*([\w:]+)\s*(?:\{((?:"(?:\\.|[^"\\])*"|[^"}])*)\})?\s*\)""")


def quoted(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False).replace("\ufffd", "\\ufffd")


def escaped(text: str) -> str:
    """A regular expression that matches only this text."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def placeholders(template: str) -> set[str]:
    """Raises ValueError if one stands where its value would not stay one value."""
    tokens = list(_TOKEN.finditer(template))
    for token in tokens:
        if token["stray"]:
            raise ValueError(f"a {token['stray']} stands alone")
        if inside := re.search(r"\$[A-Za-z]\w*", token["text"] or ""):
            raise ValueError(f"write {inside[0]} without quotes; Pawl adds them")
    if template.count("$increase") != len(_INCREASE.findall(template)):
        raise ValueError("$increase takes one counter, as in $increase(jobs_total{$place})")
    return {token["name"] for token in tokens if token["name"]}


def fill(template: str, values: Mapping[str, Argument], fragments: Mapping[str, str], step: int) -> str:
    """`values` become literals. `fragments` are PromQL that Pawl wrote."""

    def written(token: re.Match[str]) -> str:
        name, regex = token["name"], token["regex"] or ""
        if not name:
            return token[0]
        if name in fragments:
            return regex + fragments[name]
        value = values[name]
        if isinstance(value, str):
            anything = ".*" if regex.startswith("=") else ""
            return regex + quoted((escaped(value) or anything) if regex else value)
        return str(int(value.timestamp()) if isinstance(value, datetime) else value)

    expanded = _INCREASE.sub(lambda call: increase(call[1], call[2] or "", step), template)
    return _TOKEN.sub(written, expanded).strip()


def increase(metric: str, matchers: str, step: int, family: str = "", by: str = "") -> str:
    """What each series of a counter gained in one step, at any scrape interval.

    PromQL's own `increase` needs two samples in the step, and misses the count at which a series is born,
    as that of a new error code is. Here a series that fell, or that is new in a process that already
    reported (`family`, a selector), counts from zero.
    """
    selector = f"{metric}{{{matchers}}}"
    now = f"last_over_time({selector}[{step * 1000 - 1}ms])"  # Prometheus 2 includes both ends
    was, known = (
        f"last_over_time({one}[{LONGEST_GAP}s] offset {step}s)" for one in (selector, family or metric)
    )
    return f"({now} - {was} >= 0 or {now} and on ({joined('job', 'instance', by)}) {known})"


def joined(*parts: str) -> str:
    return ", ".join(dict.fromkeys(filter(None, parts)))
