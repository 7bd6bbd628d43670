"""Finds the title, the severity and the service in the words of a /declare."""

import re
from dataclasses import dataclass

from handlers.commands.words import is_quoted, split_word, unquote

_SEVERITY = re.compile(
    r"(?<![^\s,])[(\[]?(?P<mark>sev(?:erity)? ?[=:-]? ?(?P<long>\d{1,2})|[sp](?P<short>[0-4]))"
    r"(?:[)\]]|[.,:;!]*(?=\s|$)|[,:](?!\d))",
    re.IGNORECASE,
)
# "Uploads to S3", "the p1 queue": after one of these, a short severity is the name of a thing.
_BEFORE_A_NAME = re.compile(r"(?i)\b(?:to|on|in|from|of|for|with|via|and|the|our|aws|amazon) $")
_NAME = re.compile(r"(?=.*[^\W\d])(?!\d+ ?[ap]m$)\w[\w./@:-]*")
_NO_SERVICE = re.compile(
    r"again|now|today|tonight|yesterday|overnight|still|already|currently|ongoing|here|there|too|also"
    r"|everywhere|everyone|globally|please|pls|thanks|asap|urgent(?:ly)?|help|fyi|maybe|probably|possibly"
    r"|likely|definitely|apparently|suspected|confirmed|investigating|intermittent(?:ly)?|incident|issues?"
    r"|problems?|outage|errors?|failures?|timeouts?|down|broken|dead|slow|stuck|failing|failed|fails"
    r"|degraded|unavailable|unreachable|offline|critical|major|minor|high|low",
    re.IGNORECASE,
)
_EDGES = " ,;:-\u2013\u2014"


@dataclass(frozen=True)
class Declaration:
    title: str
    severity: int | None
    service: str | None
    kept_in_title: str = ""
    """Words that stood where a service or a severity may, and were read as part of the title."""


def read_declaration(text: str, service: str | None = None) -> Declaration:
    """Without quotes, only a severity shows where the title ends and the service begins."""
    text = " ".join(text.split())
    title, rest = split_word(text)
    if is_quoted(text) and not text.startswith(title):
        return _after_quotes(title, rest, service)
    if (found := _severity_in(text)) is None:
        passed_over = _SEVERITY.search(text)
        return Declaration(text, None, service, passed_over["mark"] if passed_over else "")
    before, after = text[: found.start()].rstrip(_EDGES), text[found.end() :].lstrip(_EDGES)
    if before:
        return _with_ending(before, _level(found), after, service)
    if is_quoted(after):
        return _after_quotes(*split_word(after), service, _level(found))
    return Declaration(after, _level(found), service)


def _after_quotes(title: str, rest: str, service: str | None, severity: int | None = None) -> Declaration:
    """Here a digit by itself is a severity too."""
    marked = re.sub(r"(?i)(?<!\S)(?:sev(?:erity)? )?(\d)(?!\S)", r"sev\1", rest)
    if severity is None and (found := _severity_in(rest) or _severity_in(marked)):
        rest = f"{found.string[: found.start()].rstrip(_EDGES)} {found.string[found.end() :]}"
        severity = _level(found)
    return _with_ending(title, severity, " ".join(rest.split()).strip(_EDGES), service)


def _with_ending(title: str, severity: int | None, ending: str, service: str | None) -> Declaration:
    if service is None and (service := _service_in(ending)):
        ending = ""
    return Declaration(f"{title} {ending}".strip(), severity, service, ending)


def _service_in(ending: str) -> str | None:
    if is_quoted(ending) and unquote(ending) != ending:
        return unquote(ending)
    word = ending.strip("().,!")
    return word if _NAME.fullmatch(word) and not _NO_SERVICE.fullmatch(word) else None


def _severity_in(text: str) -> re.Match[str] | None:
    """`sev1` goes before `p1` or `s1`. Of several, the one in its documented place, or else the worst."""
    marks = list(_SEVERITY.finditer(text))
    marks = [one for one in marks if one["long"]] or [one for one in marks if not _is_a_name(one)]
    if marks and _ends_the_title(marks[-1]):
        return marks[-1]
    return min(marks, key=_level, default=None)


def _ends_the_title(mark: re.Match[str]) -> bool:
    after = mark.string[mark.end() :].lstrip(_EDGES)
    return not after or (mark.start() > 0 and _service_in(after) is not None)


def _is_a_name(mark: re.Match[str]) -> bool:
    """S3 is more often Amazon's storage than a severity."""
    if _BEFORE_A_NAME.search(mark.string[: mark.start()]):
        return True
    set_apart = mark[0] != mark["mark"] or mark.end() == len(mark.string)
    return mark["mark"].lower() == "s3" and not (set_apart or (mark[0] == "s3" and _ends_the_title(mark)))


def _level(mark: re.Match[str]) -> int:
    return int(mark["long"] or mark["short"])
