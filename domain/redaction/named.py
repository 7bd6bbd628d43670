"""Hides a value whose name marks it as a secret, in whichever syntax the two are joined."""

import re
import string
from collections.abc import Callable, Iterator

from domain.redaction.rule import SECRET, Match, before
from domain.redaction.vocabulary import (
    KEYWORDS,
    Marks,
    is_error_code,
    is_error_word,
    is_name,
    is_placeholder,
    looks_like_password,
    looks_random,
    marks,
)

_KEYWORD = re.compile(KEYWORDS)
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_NAME = re.compile(r"[\w.-]{1,128}+", re.ASCII)

_QUOTE = r"""(?: \\{0,7}+ ["'`] | &quot; | [\u201c\u201d\u2018\u2019] )"""
_GAP = r"[ \t\xa0]{0,40}+"
_SCHEME = r"""
    (?: (?P<scheme> (?i: bearer|basic|token|digest|negotiate|ntlm|apikey|api-key|key|sharedkey|ssws|splunk
                       |geniekey|bot|oauth|dpop ) (?:[ ]|%20) (?=\S) ) )?+"""
_QUOTED = rf"""
    (?: [bruN@]? (?P<quote> \\{{0,7}}+ ["'`] | &quot; ) | (?P<curly> [\u201c\u2018] ) ) {_SCHEME}
    (?P<value> (?: [\w ]++ | (?! (?(quote) (?P=quote) | [\u201d\u2019] ) ) (?: \\. | [^\r\n] ) )*+ )"""
_PART = r"""(?: [^\s"\\;,&]++ | (?! \\{1,7}+["'] | \\[nr] | &quot; | [;,&] [\w.-]{1,40}+ [=:] ) [\\;,&] )"""
_BARE = rf"""{_SCHEME}
    (?P<value> \[redacted\] (?![\w]) | \{{ [^{{}}\n":]{{1,128}}+ \}} | <[\w '-]{{1,200}}+>
    | (?! [\[{{(] (?: [\s"'\[{{\]}}] | \\ | $ ) ) {_PART}++ )"""
_PHRASE = re.compile(
    r"""(?<==) [^;=\n"]{1,64}+ (?= ; (?: [ ]?[A-Za-z][\w ]{0,30}+= | ["'] | \s*+$ ) )""", re.VERBOSE
)
_END_OF_KEY = re.compile(r"""(?!^)(?:[;,&'<>()\[\]{}]|%26|(?<=[\w=/+]{16})\#)""")
_JUDGED = 256
"""A value is judged by its beginning, so that many names before one long value take linear time."""
_CLOSERS = {")": "(", "]": "[", "}": "{", ">": "<"}

_Judge = Callable[[Marks, Match, str, Match], bool]


def _as_setting(level: Marks, name: Match, value: str, found: Match) -> bool:
    """The syntax leaves no doubt that the value belongs to the name."""
    return level > Marks.MAYBE or looks_random(value)


def _as_assigned(level: Marks, name: Match, value: str, found: Match) -> bool:
    """After `=` or `:`. A colon may also end a clause, or come before a port or an image's tag."""
    word = name[0].lower()
    if level is Marks.MAYBE:
        in_address = word == "key" and before(name, 1) in ("?", "&") and not is_name(value)
        return in_address or looks_random(value) or bool(found["scheme"] and not is_name(value))
    if word in ("pass", "sig") and (value.isdigit() or value.startswith(("SIG", "Test", "test_"))):
        return level is Marks.KEY and len(value) > 3 and value.isdigit()
    if "quote" in found.re.groupindex or found["sign"] != ":":
        return level is Marks.PASSWORD or not is_error_word(value)
    if (
        not found["gap"]
        and word != "password"
        and re.fullmatch(r"v?\d+(\.\d+)+\S*|\d{2,5}(/\S*)?|latest", value)
    ):
        return False
    lead, rest = before(name), found.string[found.start("value") + len(value) : found.end() + 24]
    is_scheme = word.endswith("authorization") and value.isalpha() and rest.startswith(f" {SECRET}")
    is_wrapped_error = rest.startswith(": ") and (is_name(value) or (value.islower() and len(value) < 12))
    is_arn = word == "secret" and re.search(r":\d{12}:$", lead)
    if is_error_word(value) or is_scheme or is_arn or (is_wrapped_error and level is Marks.KEY):
        return False
    if lead.endswith("/") or re.search(r"(?i)(?:failed|unable) to |error |cannot |could not ", lead):
        return not (is_name(value) or is_error_code(value))
    if level is Marks.PASSWORD or found["scheme"]:
        return not (found["scheme"] and value.isalpha() and value.islower() and len(value) < 15)
    # A Kubernetes secret goes by a name that may end in a hash. A token does not.
    named = is_name(value) and (word == "secret" or not re.search(r"\d[a-z]|\d{6}", value))
    in_sentence = re.match(r" [a-z]+(?: |$|\.)", rest) or (word.isalpha() and re.search(r"[a-zA-Z] $", lead))
    return not (is_error_code(value) or (value.isdigit() and len(value) < 6) or (in_sentence and named))


def _as_flag(level: Marks, name: Match, value: str, found: Match) -> bool:
    if not name[0].startswith("-") or value.startswith("-") or name[0].startswith(("--no-", "--ask-")):
        return False
    prose = is_error_word(value) or value in ("flag", "option", "argument", "and", "or", "instead", "with")
    return not prose and _as_setting(level, name, value, found)


def _as_argument(level: Marks, name: Match, value: str, found: Match) -> bool:
    """`("password", "…")` may also be a list of names, and `getSecret("…")` takes a name."""
    return looks_random(value) or (level > Marks.MAYBE and looks_like_password(value))


def _as_login(level: Marks, name: Match, value: str, found: Match) -> bool:
    """The second of a pair, whose first is the user."""
    return name[0].lower().endswith(("auth", "credential", "credentials")) and not is_error_word(value)


def _as_prose(level: Marks, name: Match, value: str, found: Match) -> bool:
    """In a sentence, only the value's own shape tells it from the next word."""
    if before(name, 1) == "/" or "://" in value or re.match(r"[\w.-]+[=:]|[\[(]", value.rstrip("=")):
        return False
    if level is Marks.PASSWORD:
        is_setting = name[0].lower() in ("requirepass", "bindpw", "rootpw") or before(name).endswith("ENV ")
        quoted = "quote" in found.re.groupindex and not is_error_word(value)
        stated = found["verb"] and re.search(r"[a-z].*\d", value) and not is_error_code(value)
        return bool(is_setting or quoted or stated or looks_like_password(value))
    if name[0] == "AUTH":
        return looks_like_password(value) and not value.isupper()
    if level is Marks.MAYBE:
        return (
            name[0].lower() == "key"
            and looks_random(value)
            and (not value.islower() or marks(f"{before(name, 20).strip().rpartition(' ')[2]}_key") > level)
        )
    return looks_random(value) or (bool(found["verb"]) and looks_like_password(value))


def _form(joint: str, judge: _Judge, *values: str) -> list[tuple[re.Pattern[str], _Judge]]:
    return [(re.compile(joint + value, re.VERBOSE), judge) for value in values or (_QUOTED, _BARE)]


_ELEMENT = r"""
    \s{0,80}+ (?: <!\[CDATA\[ )?+ (?P<value> (?: (?!\]\]>) [^<\r\n] )++ )
    (?= \]\]> | \s{0,80}+ </ | (?<=\S{99})\Z )"""
# What may follow a name. For each joint, the first kind of value that matches decides.
_FORMS = (
    # {"name": "DB_PASSWORD", "value": …}, key="ApiKey" value=…, "adminPassword": {"value": …}
    _form(
        rf"""{_QUOTE}? (?: [\s,;] | \\n | :[ ]?\{{ ){{1,60}}+ (?:--)?
             {_QUOTE}? (?:Parameter)?[Vv]alue {_QUOTE}?
             (?: {_GAP} [:=] {_GAP} | (?<=--value)[ ] ) (?! \w+: )""",
        _as_setting,
    ),
    # <password>…</password>, <entry key="password">…</entry>, <name>password</name><value>…</value>
    _form(
        r"""(?: </\w{1,20}>\s{0,80}+<(?:value|string)
              | ["']? (?: [ ][\w:]{1,30}+="[^"<>]{0,80}+" ){0,4}+ ) >""",
        _as_setting,
        _ELEMENT,
    ),
    # A YAML block, whose lines are indented alike.
    _form(
        r":[ ][|>][+-]? \r?\n (?P<indent> [ ]{1,40}+ )",
        _as_setting,
        r"(?P<value> \S++ (?: \r?\n (?P=indent) [^\s:]++ (?=\r?\n|$) )*+ )",
    ),
    # The same, once an alert's text has been put on one line.
    _form(r":[ ][|>][+-]?[ ]", _as_setting, _BARE),
    # auth=("user", "…"), NetworkCredential("user", "…")
    _form(rf"(?: [ ]?=[ ]? )? \( {_QUOTE} [\w.@-]{{1,64}}+ {_QUOTE} ,[ ]?", _as_login, _QUOTED),
    # | name | … |
    _form(r"[ ]{1,40}+ \| [ ]{1,40}+", _as_argument, r"(?P<value> [^\s|]++ )"),
    # name=…, "name": …, ["name"] = …, name => …, name:[…], **name**: …
    _form(
        rf"""{_QUOTE}? (?: \] | \*\* )? {_GAP}
             (?P<sign> => | := | -> (?=[ ]) | =(?![=~]) | :(?!:|//) | %3[Dd] )
             (?: \*\*(?=[ ]) )? (?P<gap> (?<!\S=) {_GAP} | [ ] (?! [\w.-]{{1,60}}+ = [^=\s] ) | )
             (?: (?: \[\]string\{{ | \[ ) (?!redacted\]) )?+""",
        _as_assigned,
    ),
    _form(r"""(?: [ ]{1,8}+ | \\?["'],[ ]? )""", _as_flag),
    _form(rf"(?: {_QUOTE} ,[ ]? | \( )", _as_argument, _QUOTED),
    # "the password for sa is …", "with password '…'", "requirepass …"
    _form(
        r"""(?P<verb> (?P<owner> [ ](?:for|of|on)(?:[ ][\w.@-]{1,40}+){1,3}? )?
                      (?: (?: [ ] (?:is|was|now|has|been|changed|set|reset|rotated|updated|to|provided) \b
                          ){1,4}+ :? | (?(owner) : | (?!) ) ) )?
            [ \t]{1,8}+""",
        _as_prose,
    ),
)
_VALUE_FIRST = re.compile(
    rf"""(?i: value ) {_QUOTE}? [ ]?[:=][ ]? (?P<quote> {_QUOTE} )
         (?P<value> (?: (?!(?P=quote)) . ){{1,200}}+ )
         (?P=quote) [,\s]{{1,40}}+ {_QUOTE}? (?i: name | key ) {_QUOTE}? [ ]?[:=][ ]? {_QUOTE} $""",
    re.VERBOSE,
)


def hide_named_values(text: str, lowered: str) -> str:
    if not _KEYWORD.search(lowered):
        return text
    parts, done = [], 0
    for name in _names(text):
        if name.start() >= done and (level := marks(name[0])) and (span := _secret_of(name, level, done)):
            parts += [text[done : span[0]], SECRET]
            done = span[1]
    return "".join([*parts, text[done:]])


def _names(text: str) -> Iterator[Match]:
    """Each name that holds a keyword."""
    end = 0
    # Only this letter's small form is longer, which would shift every later position.
    for keyword in _KEYWORD.finditer(text.replace("\u0130", "i").lower()):
        if keyword.start() >= end:
            head = text[max(end, keyword.start() - 100) : keyword.start()]
            if name := _NAME.match(text, keyword.start() - len(head) + len(head.rstrip(_NAME_CHARACTERS))):
                end = name.end()
                yield name


def _secret_of(name: Match, level: Marks, done: int) -> tuple[int, int] | None:
    text = name.string
    for form in _FORMS:
        for pattern, judge in form:
            if found := pattern.match(text, name.end(), name.end() + _JUDGED):
                start, end = found.start("value"), _end_of_value(found, level)
                value = text[start:end].rstrip(".:")
                if not is_placeholder(value) and judge(level, name, value, found):
                    return start, _end_of_value(pattern.match(text, name.end()) or found, level)
                break
    if text[name.start() - 1] in "\"'":
        found = _VALUE_FIRST.search(text, max(done, name.start() - 300), name.start())
        if found and not is_placeholder(found["value"]) and _as_setting(level, name, found["value"], found):
            return found.span("value")
    return None


def _end_of_value(found: Match, level: Marks) -> int:
    """Without quotes, a value ends before the punctuation of the text around it."""
    start, end = found.span("value")
    value = found["value"]
    if "scheme" not in found.re.groupindex or "quote" in found.re.groupindex or value[0] in "{<[":
        return end
    if level < Marks.PASSWORD:
        cut = value[0] != "$" and _END_OF_KEY.search(value)
        return start + (cut.start() if cut else len(value.rstrip(".")))
    if phrase := _PHRASE.match(found.string, start):
        return phrase.end()
    unopened = "".join(closer for closer, opener in _CLOSERS.items() if opener not in value)
    return start + len(value.partition("</")[0].rstrip(",;'" + unopened))
