"""Takes secrets and personal data out of text, and leaves what an engineer needs to read.

Every pattern is bounded or can start only once in a run of characters, so time is linear in the text.
A pattern runs only when the text holds one of its hints, which keeps clean text cheap.
"""

import hashlib
import re
from collections.abc import Callable
from ipaddress import ip_address
from typing import NamedTuple

SECRET = "[redacted]"
_MAX_PASSES = 5

_Match = re.Match[str]


class _Rule(NamedTuple):
    hints: tuple[str, ...]
    pattern: re.Pattern[str]
    replacement: str | Callable[[_Match], str]


def _rule(hints: str, pattern: str, replacement: str | Callable[[_Match], str]) -> _Rule:
    return _Rule(tuple(hints.split()), re.compile(pattern, re.VERBOSE), replacement)


_NO_VALUE = frozenset({"", "null", "none", "true", "false", "undefined"})
_PROSE = re.compile(r"[A-Za-z][a-z]{0,14}[.:]?|\d{1,5}")
_SEPARATOR = r"""(?P<separator> \\?["']? [ \t]{0,8} (?:=>|[=:](?![=:])) [ \t]{0,8} )"""
_QUOTED = r"""
    (?P<quote> \\?["'] ) (?: (?!(?P=quote)) (?:\\.|[^\n]) )*+ (?P<close> (?P=quote) )?
    | \{ [^{}\n":]{1,128}+ \}
"""


def _hide_value(match: _Match) -> str:
    if match["value"].strip("\\\"'").lower() in _NO_VALUE:
        return match[0]
    return f"{match['name']}{match['separator']}{match['quote'] or ''}{SECRET}{match['close'] or ''}"


def _hide_unless_prose(match: _Match) -> str:
    """'Invalid token: expired' is a sentence, and holds no token."""
    is_prose = match["separator"] == ": " and _PROSE.fullmatch(match["value"])
    return match[0] if is_prose else _hide_value(match)


def _hide_credentials(match: _Match) -> str:
    return match[0] if _PROSE.fullmatch(match["value"]) else match["name"] + SECRET


def _hide_card(match: _Match) -> str:
    digits = [int(character) for character in reversed(match[0]) if character.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if luhn % 10 else "[card]"


def _hide_phone(match: _Match) -> str:
    is_figure = re.fullmatch(r"\+\d+\.\d+", match[0])
    return "[phone]" if 10 <= sum(map(str.isdigit, match[0])) <= 15 and not is_figure else match[0]


def _hide_address(match: _Match) -> str:
    try:
        return "[ip]" if ip_address(match[0]).is_global else match[0]
    except ValueError:
        return match[0]


_BEFORE_VERSION = re.compile(r"(?i)(?:version|\bver|\bbuild|\brelease)\W{0,4}$|[a-z][/@-]$")


def _hide_unless_version(match: _Match) -> str:
    """Four numbers are a version when they are named as one, are single digits, or end in zero."""
    before = match.string[max(0, match.start() - 12) : match.start()]
    if len(match[0]) == len("1.2.3.4") or match[0].endswith(".0") or _BEFORE_VERSION.search(before):
        return match[0]
    return _hide_address(match)


_SECRET_RULES = (
    _rule(
        "-----begin",
        r"(?s) -----BEGIN[A-Z ]{1,30}PRIVATE[ ]KEY[A-Z ]{0,6}----- .*? (?: -----END[A-Z ]{1,50}----- | \Z )",
        SECRET,
    ),
    _rule("eyj", r"(?<![\w-]) eyJ[\w-]{8,}+ (?: \.[\w-]*+ ){1,4}", SECRET),
    _rule("://", r"(?P<user> ://[^\s/:@\"]{0,128}+: ) [^\s/\"]{1,256} (?=@)", rf"\g<user>{SECRET}"),
    _rule(
        "bearer authorization",
        r"""(?i) (?P<name> \bbearer[ \t]{1,8}+ (?=[\w.~+/-]{8})
                 | authorization \\?["']? [ ]?[:=][ ]? \\?["']? (?: [a-z]{3,16}[ ] )?+ )
            (?P<value> [\w.~+/:%-]++ =*+ )""",
        _hide_credentials,
    ),
    _rule("cookie", r"(?i) (?P<name> cookie:[ ]? ) [\w.-]{1,128}+ = [^\r\n\"]++", rf"\g<name>{SECRET}"),
    _rule(
        "pass pwd",
        rf"""(?i) (?P<name> password | passwd | passphrase | pwd | (?<=[_-])pass ) {_SEPARATOR}
             (?P<value> {_QUOTED} | (?<==) [^;=\n"]{{1,64}}+ (?=;) | [^\s;"]++ )""",
        _hide_value,
    ),
    _rule(
        "key secret token sig credential code=",
        rf"""(?i) (?P<name> secret | token(?<!publickeytoken) | credentials? | \bsig
                 | (?:access|amz-|goog-)signature
                 | (?<=[?&]) (?: key | code(?==[\w%-]{{20}}) )
                 | (?: api|account|access|secret|private|primary|secondary|master|client|signing|storage
                     |subscription|instrumentation|functions|encryption|shared|license|auth ) [_ -]? key )
             {_SEPARATOR} (?P<value> {_QUOTED} | \[redacted\] | [^\s;,&"'<>(){{}}\[\]]++ )""",
        _hide_unless_prose,
    ),
    _rule(
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox sk- k_live_ k_test_ akia asia aiza npm_ sg. q~ jqqj",
        r"""(?<![\w~-]) (?:
              (?: gh[pousr]_ | github_pat_ | glpat- | xox[abeprs]- | sk-(?=[\w-]*?[A-Z\d]\w{15}) | AIza ) [\w-]{20,}+
            | [sr]k_(?:live|test)_\w{10,}+ | npm_[A-Za-z0-9]{36} | (?:AKIA|ASIA)[A-Z0-9]{16}\b
            | SG\.[\w-]{16,32}+\.[\w-]{16,}+
            | [\w~.-]{3}\dQ~[\w~.-]{30,}+                 # an Entra client secret
            | [A-Za-z0-9]{52}JQQJ[A-Za-z0-9]{20,}+        # an Azure service key or DevOps token
        )""",
        SECRET,
    ),
)
_WORD_RULES = (
    *_SECRET_RULES,
    _rule(
        "@ %40",
        r"""(?<![\w.+-]) (?<!\]@) [\w.+-]++ (?:@|%40) (?: [\w-]{1,63}+\. ){1,8} [^\W\d_]{2,24}+ (?![\w])""",
        "[email]",
    ),
    _rule(
        "phone mobile tel",
        r"""(?i) (?P<name> (?:phone|mobile|\btel) (?:[_ ]?(?:number|no))? ["']? [ ]?[:=][ ]? ["']? )
            \+? \(? \d (?: [ ().-]{0,2} \d ){6,14}""",
        r"\g<name>[phone]",
    ),
    _rule(
        "ssn passport national nhs",
        r"""(?i) (?P<name> (?: \bssn | passport | national[_ ]?id | \bnhs ) (?:[_ ]?(?:number|no))?
                 ["']? [ :=]{1,3} ["']? ) [a-z]{0,2} \d (?: [ -]?\d ){5,17} [a-z]?\b""",
        r"\g<name>[national-id]",
    ),
)

_MANY_DIGITS = re.compile(r"\d(?:[ ().-]{0,2}\d){3}|:[0-9a-fA-F]{0,4}:")
_NUMBER_RULES = (
    # Issuers' prefixes and lengths keep epoch times and tick counts from passing as cards.
    _rule(
        "",
        r"""(?<![\w.-]) (?: (?:4\d|5[1-5]|2[2-7]|35|6[025]) \d\d ([ -]?) \d{4} \1 \d{4} \1 \d{4}
                          | 3[04678]\d\d ([ -]?) \d{6} \2 \d{4,5} ) (?![\w-]|\.\d)""",
        _hide_card,
    ),
    _rule("+", r"(?<![\w+]) \+[1-9] (?: [ ().-]{0,2} \d ){7,14} (?![\w:])", _hide_phone),
    _rule(
        "",
        r"(?<![\w.-]) (?:1-)? (?: \(\d{3}\)[ ]?\d{3}[ -] | \d{3}([.-])\d{3}\1 ) \d{4} (?![\w-]|\.\d)",
        "[phone]",
    ),
    _rule(
        "",
        r"""(?<![\w-]) (?: \d{3}-\d\d-\d{4} | [A-CEGHJ-PR-TW-Z]{2} ([ ]?) \d\d \1 \d\d \1 \d\d \1 [A-D] )
            (?![\w-])""",
        "[national-id]",
    ),
    _rule(".", r"(?<![\w.]) \d{1,3} (?: \.\d{1,3} ){3} (?![\w]|\.\d|-[a-z])", _hide_unless_version),
    _rule(":", r"(?i) (?<![\w:]) [23][0-9a-f]{3} (?: :[0-9a-f]{0,4} ){2,7} (?![\w:])", _hide_address),
)
_WORD_HINTS = re.compile("|".join(re.escape(hint) for rule in _WORD_RULES for hint in rule.hints))


def _apply(rules: tuple[_Rule, ...], text: str, lowered: str) -> str:
    for hints, pattern, replacement in rules:
        if not hints or any(map(lowered.__contains__, hints)):
            text = pattern.sub(replacement, text)
    return text


def hide_secrets(text: str) -> str:
    """The text with each secret replaced by `[redacted]`. Personal details stay."""
    return _apply(_SECRET_RULES, text, text.lower())


redact_secrets = hide_secrets


def redact_name(text: str) -> str:
    """A service's, rule's or host's name, unchanged unless it holds a secret.

    A name that loses a part gains a digest of the whole, so different names stay different.
    """
    if (hidden := hide_secrets(text)) == text:
        return text
    return f"{hidden} ({hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:12]})"


def redact(text: str) -> str:
    """The text with each secret or personal detail replaced by a marker such as `[email]`."""
    # One replacement can uncover another, so repeat until nothing changes.
    for _ in range(_MAX_PASSES):
        before, lowered = text, text.lower()
        if _WORD_HINTS.search(lowered):
            text = _apply(_WORD_RULES, text, lowered)
        if _MANY_DIGITS.search(text):
            text = _apply(_NUMBER_RULES, text, lowered)
        if text == before:
            return text
    return SECRET
