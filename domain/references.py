"""The ids that people type, and the other records that a record names."""

import re

from domain.approval import Approval
from domain.incident import Incident
from domain.record import Record
from domain.risk import Risk
from domain.run import Run

NUMBERED: dict[str, type[Record]] = {str(kind.prefix): kind for kind in (Incident, Approval, Run, Risk)}

_WORDS = {word.casefold(): prefix for prefix, kind in NUMBERED.items() for word in (prefix, kind.kind)}
_TYPED_ID = re.compile(
    rf"(?<!\S)[(\[*`'\"“\u2018]*#?(?P<word>{'|'.join(_WORDS)})[ _#\u2010-\u2015-]{{0,2}}"
    r"(?P<number>[0-9]{1,11})[)\]*`'\"”\u2019.,:;!?]*(?!\S)",
    re.IGNORECASE | re.ASCII,
)


def take_id(text: str, leading: bool = False) -> tuple[str | None, str]:
    """Finds `APR-3` in `apr3`, `(APR 03)` or `approval #3`. Returns it and the rest of the text."""
    if (found := (_TYPED_ID.match if leading else _TYPED_ID.search)(text)) is None:
        return None, text
    rest = f"{text[: found.start()].strip()} {text[found.end() :].strip()}".strip()
    return f"{_WORDS[found['word'].casefold()]}-{int(found['number'])}", rest


def kind_of(record_id: str) -> type[Record] | None:
    return NUMBERED.get(record_id.partition("-")[0])


def page_of(record_id: str) -> str | None:
    """The path of its page in the console, as in `incidents/INC-7`."""
    return f"{kind.kind}s/{record_id}" if (kind := kind_of(record_id)) else None


def named_by(record: Record) -> list[str]:
    """The ids of the other records that its card names."""
    ids: list[str | None] = []
    match record:
        case Incident():
            ids = [record.merged_into, record.previous, *record.related, *record.merged]
            ids += [one.progress.approval for one in record.mitigations]
        case Approval():
            ids = [record.subject, record.incident]
        case Run():
            ids = [record.approval, record.spot_check]
        case Risk():
            ids = [action.approval for action in record.actions]
    return [id for id in dict.fromkeys(ids) if id and id != record.id]
