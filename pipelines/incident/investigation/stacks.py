"""Trims an exception's stack to the team's own frames."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from domain.redaction import redact
from pipelines.incident.code import Frame, frames_in

FRAMEWORKS = ("System.", "Microsoft.", "Azure.", "java.", "javax.", "jdk.", "sun.", "org.springframework.")
LIBRARY_PATHS = ("site-packages", "dist-packages", "/lib/python3", "<frozen ", "node_modules", "node:")
MAX_FRAMES = 8
MAX_JOINED_FRAMES, MAX_OF_A_PACKAGE = 150, 30
STACK, FRAMES = "Stack", "Frames"

_PACKED = TypeAdapter(list[Frame])
_HAS_PLACE = re.compile(r":(?:line )?\d+\)?$")


def trim(details: str, namespaces: Sequence[str]) -> str:
    """One frame a line, from Application Insights' `Details`. With none of the team's, the top three."""
    frames = list(dict.fromkeys(_frames(details)))
    own = [frame for frame in frames if frame.startswith(tuple(namespaces))]
    if not own:
        own = [frame for frame in frames if not _is_library(frame)]
        # Libraries are shipped without their line numbers.
        own = [frame for frame in own if _HAS_PLACE.search(frame)] or own
    return "\n".join(own[:MAX_FRAMES] or frames[:3])


def pack(details: object, namespaces: Sequence[str] = ()) -> str:
    """The frames outside frameworks and libraries, innermost first, as one cell for the join."""
    named = {f: f"{'.'.join((*f.type_path, f.method))} {f.file}" for f in frames_in(details)}
    own = [frame for frame, name in named.items() if name.startswith(tuple(namespaces))]
    kept: list[Frame] = []
    packages: Counter[tuple[str, ...]] = Counter()
    # A library that is not known as one must not crowd out the frames below it.
    for frame in own or [frame for frame, name in named.items() if not _is_library(name)]:
        package = frame.type_path[:-1][:2] or (frame.file or "",)
        packages[package] += 1
        if packages[package] <= MAX_OF_A_PACKAGE:
            kept.append(replace(frame, file=frame.file and redact(frame.file)))
    return _PACKED.dump_json(kept[:MAX_JOINED_FRAMES]).decode()


def unpack(cell: object) -> list[Frame]:
    return _PACKED.validate_json(cell) if isinstance(cell, str) else []


def _is_library(frame: str) -> bool:
    return frame.startswith(FRAMEWORKS) or any(path in frame for path in LIBRARY_PATHS)


def _frames(details: str) -> list[str]:
    try:
        parsed = json.loads(details)
    except (ValueError, RecursionError):
        parsed = details
    frames: list[str] = []
    for exception in parsed if isinstance(parsed, list) else [parsed]:
        if isinstance(exception, dict) and isinstance(exception.get("parsedStack"), list):
            frames += [_frame(frame) for frame in exception["parsedStack"] if isinstance(frame, dict)]
            continue
        raw = exception.get("rawStack") if isinstance(exception, dict) else exception
        if isinstance(raw, str) and "Traceback (most recent call last)" in raw:
            frames += [f"{frame.name} ({frame.file}:{frame.line})" for frame in frames_in(raw)]
        elif isinstance(raw, str):
            frames += [line.strip().removeprefix("at ") for line in raw.splitlines() if line.strip()]
    return frames


def _frame(frame: dict[str, Any]) -> str:
    place = ":".join(str(frame[part]) for part in ("fileName", "line") if frame.get(part))
    return f"{frame.get('method', '?')} ({place})" if place else str(frame.get("method", "?"))
