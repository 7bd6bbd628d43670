"""`make docs`: rewrites the generated part of each reference page from the code."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from bot.settings import Settings
from handlers.commands.table import COMMANDS
from handlers.registry import ENDPOINTS
from pipelines.incident.investigation import Catalog

DOCS = Path(__file__).parent
START, END = "<!-- make docs writes this part -->\n", "<!-- end -->\n"


def _table(head: str, rows: Iterable[Iterable[str]]) -> str:
    names = head.split(", ")
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (names, *rows)]
    lines.insert(1, " | ".join(["---"] * len(names)))
    return "".join(f"| {line} |\n" for line in lines)


def commands() -> str:
    rows = ((f"`{one.usage}`", one.help, one.who or "anyone", f"`{one.example}`") for one in COMMANDS)
    return _table("Command, Does, Who, Example", rows)


def endpoints() -> str:
    return _table("Route, Does", ((f"`{one.method} {one.path}`", one.summary) for one in ENDPOINTS))


def queries() -> str:
    rows = (
        (
            f"`{one.id}`",
            one.description,
            ", ".join(f"`{condition}`" for condition in one.test.confirm)
            + (f" in {one.test.rows} rows" if one.test.rows > 1 else ""),
            str(one.rule.weight) if one.rule else "",
        )
        for one in Catalog()
        if one.kql
    )
    return _table("Id, Shows, Confirms when, Weight", rows)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _sections(model: type[BaseModel], path: str) -> Iterator[tuple[type[BaseModel], str, str]]:
    """Each table within, how it is written in TOML, and what it is for."""
    for name, field in model.model_fields.items():
        if section := _section_in(field.annotation):
            origin = get_origin(field.annotation)
            inner = f"{path}{name}.NAME" if origin is dict else path + name
            written = f"[[{inner}]]" if origin is tuple else f"[{inner}]"
            yield section, "[roles]" if inner == "roles.NAME" else written, field.description or ""
            yield from _sections(section, f"{inner}.")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    empty = field.default in (None, "", (), [], {}, SecretStr(""))
    return "" if empty else f"`{json.dumps(field.default, default=str)}`"


def settings() -> str:
    uses: dict[type[BaseModel], list[tuple[str, str]]] = {}
    for model, written, about in _sections(Settings, ""):
        uses.setdefault(model, []).append((written, about))
    parts = []
    for model, [(first, about), *others] in uses.items():
        keys = [
            (f"`{field.alias or name}`", _default(field), field.description or "")
            for name, field in model.model_fields.items()
            if not _section_in(field.annotation)
        ]
        also = "".join(f"- `{written}`: {text}\n" for written, text in others)
        paragraphs = [
            f"## `{first}`\n",
            about and f"{about}\n",
            keys and _table("Key, Default, Means", keys),
            also and f"These take the same keys:\n\n{also}",
        ]
        parts += filter(None, paragraphs)
    return "\n".join(map(str, parts))


PAGES: dict[str, Callable[[], str]] = {
    "commands.md": commands,
    "api.md": endpoints,
    "queries.md": queries,
    "settings.md": settings,
}


def current(page: str) -> str:
    before, _, rest = (DOCS / page).read_text(encoding="utf-8").partition(START)
    return f"{before}{START}\n{PAGES[page]()}\n{END}{rest.partition(END)[2]}"


if __name__ == "__main__":
    for name in PAGES:
        (DOCS / name).write_text(current(name), encoding="utf-8")
