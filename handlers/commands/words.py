"""Turns a Teams message into the words that its author meant."""

import html
import re
from dataclasses import dataclass
from itertools import groupby

from domain.base import shorten
from domain.people import Person
from handlers.teams.activity import Activity

_AT = r"<at\b[^<>]*>([^<>]*)</at>"
_ADJACENT_MENTIONS = re.compile(rf"{_AT}(?:(?:[^\S\n]|&nbsp;|&#160;)*{_AT})+")
# A quoted reply: the placeholder of today's clients, or the whole quotation from older ones.
_QUOTED_MESSAGE = re.compile(
    r"<quoted\s+messageId=[^<>]*>(?:</quoted>)?|<attachment\s+id=[^<>]*>(?:</attachment>)?"
    r"|<blockquote\b[^<>]*schema\.skype\.com/Reply[^<>]*>(?:(?!<blockquote).)*?</blockquote>",
    re.IGNORECASE | re.DOTALL,
)
# Only the tags that Teams' editor adds. Anything else in angle brackets was typed, as in List<string>.
_BREAK = re.compile(r"<br\s*/?>|</p>|</div>", re.IGNORECASE)
_MARKUP = re.compile(r"</?(?:p|div|span)(?:\s+[\w-]+=\"[^\"<>]*\")*>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:\w+|#\d+|#x[0-9a-fA-F]+);")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_QUOTES = {'"': '"”', "“": '”"“', "„": "“”", "«": "»", "'": "'\u2019", "\u2018": "\u2019'", "`": "`"}


@dataclass(frozen=True)
class Said:
    text: str
    """Without the mention that addressed the bot. Other mentions read `@Name`."""
    mentioned: list[Person]


def read(activity: Activity) -> Said:
    whole, bot = activity.text or "", activity.recipient.id
    text = _MARKUP.sub("", _BREAK.sub("\n", _QUOTED_MESSAGE.sub(" ", whole)))
    owners = dict.fromkeys(_name_and_words(activity.recipient.name), bot)
    mentioned: dict[str, Person] = {}
    for entity in activity.entities or ():
        if entity.type != "mention" or (account := entity.mentioned) is None:
            continue
        if entity.text and entity.text in whole and entity.text not in text:  # only in the quoted message
            continue
        names = [*_name_and_words(account.name), re.sub(_AT, r"\1", entity.text or "")]
        owners |= {name: account.id for name in names if name != activity.recipient.name}
        if account.id == bot:
            continue
        if account.id not in mentioned:
            person_id = (account.object_id or "").lower() or account.id
            mentioned[account.id] = Person(id=person_id, name=shorten(account.name or "Someone", 80))
        elif account.name and account.name not in mentioned[account.id].name:
            mentioned[account.id].name += f" {account.name}"

    text = _join_split_names(text, owners)
    if own := next((found for found in re.finditer(_AT, text) if owners.get(found[1]) == bot), None):
        text = f"{text[: own.start()]} {text[own.end() :]}"
    text = _ENTITY.sub(lambda found: html.unescape(found[0]), re.sub(_AT, r"@\1", text))
    text = _INVISIBLE.sub("", text).replace("\xa0", " ").replace("\r\n", "\n")
    return Said(text.strip().lstrip(",:").strip(), list(mentioned.values()))


def _name_and_words(name: str | None) -> list[str]:
    return [name, *name.split()] if name else []


def _join_split_names(text: str, owners: dict[str, str]) -> str:
    """Teams can send each word of a name as a mention of its own. Adds the joined names to `owners`."""

    def join(run: re.Match[str]) -> str:
        tags = []
        for owner, words in groupby(re.findall(_AT, run[0]), lambda word: owners.get(word, word)):
            owners[name := " ".join(words)] = owner
            tags.append(f"<at>{name}</at>")
        return " ".join(tags)

    return _ADJACENT_MENTIONS.sub(join, text)


def split_word(text: str) -> tuple[str, str]:
    """The first word, or the first quoted phrase without its quotes, and what follows."""
    text = text.strip()
    closers = _QUOTES.get(text[:1])
    # A closing quote ends a word, which tells it from an apostrophe within one.
    if closers and (end := re.search(rf"[{closers}](?=\s|$)", text[1:])):
        return text[1 : end.start() + 1].strip(), text[end.end() + 1 :].strip()
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest)


def unquote(text: str) -> str:
    """Drops quotes that enclose the whole text."""
    first, rest = split_word(text)
    return text.strip() if rest else first


def is_quoted(text: str) -> bool:
    return text[:1] in _QUOTES
