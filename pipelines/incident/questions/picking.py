"""Picks the queries for a question without a model, by the words that it shares with them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence

from pipelines.incident.investigation.catalog import Query

MOST_QUERIES = 4
DEPLOYMENTS, STILL = "recent-deployments", "back-to-normal"
SPECIAL = {
    DEPLOYMENTS: "What was deployed lately, with its commits.",
    STILL: "Whether failures and response time are back to what they were before the incident.",
}
"""What can be picked besides the queries."""

_ASKS_FOR = {
    DEPLOYMENTS: re.compile(
        r"\b(?:(?:re)?deploy|releas|ship(?:ped)?\b|roll(?:ed)? ?outs?\b|roll ?back|revert|commit|merged"
        r"|pushed|(?:what|anything) (?:has )?changed)"
    ),
    STILL: re.compile(
        r"\b(?:still|recover\w*|better|worse|improv\w*|fixed|(?:it|this) (?:over|stopped)|ok|okay|fine"
        r"|back (?:to|up)|normal|healthy|ongoing|when did|since when|how long|how bad|the problem)\b"
    ),
}
_SUBJECT = re.compile(
    r"\s*(?:why |how )?(?:is|was|did|does|has) (?:the )?(?!(?:some|any|every))([\w.-]{1,60}) \w"
)
_FILLER = frozenset(
    re.split(
        " ",
        "a an and any anything are at be been by can could did do does each for from going has have how i in "
        "is it its many much now of on one or our request service show so that the their there they this to "
        "too us was we were what when where which who why with you",
    )
)


def _stems(text: str) -> set[str]:
    words = (word for word in re.findall(r"[a-z0-9]+", text.casefold()) if word not in _FILLER)
    return {re.sub(r"(?<=\w{3})(?:ness|ures?|ing|ly|ed|es|er|e|s)$", "", word) for word in words} - _FILLER


def service_in(question: str, services: Collection[str]) -> str | None:
    """The longest name that the question holds. `cart` also means `cartservice`, if nothing else could."""
    text = question.casefold()
    named = [one for one in services if re.search(rf"(?<![\w-]){re.escape(one.casefold())}(?![\w-])", text)]
    if not named:
        words = set(re.findall(r"[\w-]+", text))
        named = [
            one for one in services if re.sub(r"[-_.]?(?:service|svc|api)$", "", one.casefold()) in words
        ]
    return max(named, key=len, default=None)


def asks_why(question: str) -> bool:
    return question.casefold().lstrip().startswith("why")


def stranger_in(question: str, queries: Sequence[Query]) -> str | None:
    """The word that stands where a service would, as in "why is search slow?", if no query knows it."""
    if not (found := _SUBJECT.match(question.casefold())):
        return None
    known = _stems(" ".join(f"{one.id} {one.keywords} {one.description}" for one in queries))
    special = any(asks.search(found[1]) for asks in _ASKS_FOR.values())
    return found[1] if _stems(found[1]) - known and not special else None


def pick(question: str, queries: Sequence[Query], service: str = "") -> list[str]:
    """A word that few queries have counts most, and one of a query's id or keywords twice."""
    text = question.casefold().replace(service.casefold(), " ") if service else question.casefold()
    special = [name for name, asks in _ASKS_FOR.items() if asks.search(text)]
    if special and not asks_why(text):
        return special
    asked = _stems(text)
    meant = {one.id: _stems(f"{one.id} {one.keywords}") for one in queries}
    known = {one.id: meant[one.id] | _stems(one.description) for one in queries}
    spread = Counter(word for words in known.values() for word in words)
    scores = {
        name: sum(
            (1 + (word in meant[name])) * math.log(1 + len(queries) / spread[word]) for word in asked & words
        )
        for name, words in known.items()
    }
    best = max(scores.values(), default=0)
    close = [one for one in queries if best and scores[one.id] >= 0.6 * best]
    close.sort(key=lambda one: (-round(scores[one.id], 6), -(one.rule.weight if one.rule else 0)))
    return [one.id for one in close[:MOST_QUERIES]] or special
