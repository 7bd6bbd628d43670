"""Tells a command without its slash from a sentence that only begins with a command's name.

Each pattern is what may follow the name, with single spaces. Its named groups hold free text, which
must not read as the rest of a sentence. In doubt Pawl asks, which costs one more message.
"""

import re

_ID = r"(?:#|inc(?:ident)?[\W_]{0,2})?\d+[.,:;!]?"
_REASON = r"(?: (?P<words>.+))?"
_ON_IT = r"please|pls|thanks?(?: you)?|thx|on it|got it|mine|looking(?: into it| now)?|investigating"

IDS = rf"(?:{_ID})?(?: ?(?:into |with )?{_ID})?"
ACKNOWLEDGEMENT = rf"(?:{_ID}{_REASON}|(?:- )?(?:{_ON_IT})[.!]*)?"
ID_AND_REASON = rf"(?:{_ID}{_REASON}|[\"“].*[\"”])?"
ID_AND_HINT = rf"(?:{_ID}{_REASON}|service[=:] ?\S+|(?P<name>\S+))?"
SEVERITY = rf"(?:{_ID} )?(?:to )?(?:sev\w* )?\S*\d\.?(?: {_ID})?"
PERSON = rf"(?:{_ID} |this |it )?(?:to )?(?P<words>\S+(?: \S+){{0,3}})"
NEVER = r"(?!)"
"""For a name that opens sentences far more often than commands."""
TEAM = rf"(?:{_ID} )?(?P<name>\S+)"
COVER = r"(?:\S+ ){1,5}(?:for )?\d[\d.,]* ?[wdhms]\S*(?: \S+)?|end"
FOLLOW_UP = rf"(?:{_ID} )?(?:@\S|me ).*"
FOLLOW_UP_IDS = r"(?:(?:#|todo[\W_]{0,2})?\d+[.,]? ?)+"
NOTE = r"(?!that |how |to self).*"
TITLE = r"(?=(?-i:[A-Z\"“])|.*\b(?:(?:sev\w* ?|[sp])\W?\d\b|service[=:]))(?P<words>.+)"
NAME_AND_REASON = rf"(?P<name>\S+){_REASON}"
NAME_AND_LENGTH = rf"(?P<name>(?:\S+ ){{1,4}}?)(?:for )?\d[\d.,]* ?[wdhms]\S*{_REASON}"

_QUESTION = re.compile(r"[?\uff1f\u061f](?![\w=&])")  # but not the one in an address
_CARRIES_ON = re.compile(
    r"[\W_]*(?:(?:this|that|these|those|it|them)\b(?!['\u2019]s| (?:is|was|are|were|has|keeps)\b)"
    r"|(?:is|are|was|were|has|had|does|did|means|seems|sounds|looks|needs|takes|works|fails|failed"
    r"|by|with|without|via|using|to|of|at|in|on|from|like|and|or|but|so|then|than|as|not|no|too|only|just"
    r"|first|next|yet|before|after|until|till|while|why|how|what|which|who|where|please)(?![\w-]))",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"(?<![\w-])(?:if|unless|whether|when(?:ever)?|once|in case|as soon as|maybe|perhaps|probably|possibly"
    r"|should|shall|would|could(?! not)|might|may|will|(?:should|would|do|wo)n['\u2019]?t|do not"
    r"|\w+['\u2019]ll|i (?:think|guess|suppose|wonder)|not sure|not yet|or not|instead|otherwise|you"
    r"|later|tomorrow|tonight|soon|eventually|next (?:time|week))(?![\w-])",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"[\"“][^\"“”]*[\"”]")


def reads_as_sentence(first_word: str, rest: str, pattern: str) -> bool:
    """True for a question, for words that do not fit `pattern`, and for a condition, a doubt or a plan."""
    rest = _QUOTED.sub('"text"', " ".join(rest.split()))
    found = re.fullmatch(pattern, rest, re.IGNORECASE)
    if _QUESTION.search(f"{first_word} {rest}") or (rest and found is None):
        return True
    free = filter(None, found.groupdict().values()) if found else ()
    return any(_CARRIES_ON.match(text) or _HEDGE.search(text) for text in free)
