"""Hides e-mail addresses, card, phone and national id numbers, and public IP addresses."""

import re
from ipaddress import ip_address

from domain.redaction.rule import START, Match, Rule, apply_hinted, before

_NO_MAILBOX = re.compile(
    r"""(?xi) (?:git|rabbit)@.* | .*@v?\d+\.\d.* | .* \.
    (?: service | socket | timer | target | mount | automount | slice | scope | path | device | swap
      | png | jpe?g | svg | webp | gif | js | css | json | ya?ml | conf | log | tgz | gz | jar
      | svc | cluster\.local | internal | gserviceaccount\.com | database\.(?:azure\.com|windows\.net) )"""
)
_UNIT = re.compile(r"(?i) ?(?:[kmgt]?i?b|bytes?|bits?|[nµum]?s|rows|ticks|records|messages|requests|%)(?!\w)")
_BEFORE_FIGURE = re.compile(
    r"(?i)(?:(?:grew|rose|up|creased|off) by|delta|diff|offset|drift|lag|size|bytes|growth|skew"
    r"|(?:trace|span|request|job|run|build|thread|snapshot)[ _-]?(?:id)?)\W{0,4}$"
)
_NAMED_VERSION = re.compile(r"(?i)(?:version|\bver|\bbuild|\brelease|firmware|\btag)\W{0,4}$|[a-z][/@-]$")
_OF_VERSIONS = re.compile(
    r"(?i)version|(?:up|down)grad|updat|deploy|roll(?:ed|ing)? ?(?:back|out)|releas|bump|install|[a-z]:$"
)
_OF_ADDRESSES = re.compile(r"(?i)(?:ip|addr|address|host|client|peer|remote|src|dst|tcp|udp|for)\W{0,4}$|//$")
_VERSION_STEP = re.compile(r"\b(1?\d)\.[\d.]+ (?:to|->|→) \1\.\d")


def _is_mailbox(match: Match) -> bool:
    """A unit, a package at a version and a login to a server have the same shape."""
    is_login = before(match, 3) == "://" or re.match(r":\d", match.string[match.end() : match.end() + 2])
    return not is_login and not _NO_MAILBOX.fullmatch(match["value"])


def _is_figure(match: Match) -> bool:
    return bool(_UNIT.match(match.string, match.end()) or _BEFORE_FIGURE.search(before(match)))


def _is_card(match: Match) -> bool:
    digits = [int(character) for character in reversed(match["value"]) if character.isdigit()]
    luhn = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return luhn % 10 == 0 and not _is_figure(match)


def _is_phone(match: Match) -> bool:
    digits = "".join(filter(str.isdigit, match["value"]))
    if re.fullmatch(r"\+\d+\.\d+", match["value"]) or _is_figure(match):
        return False
    if match["value"][1:] != digits:
        return 10 <= len(digits) <= 15
    return bool(re.fullmatch(r"1[2-9]\d{9}|[2-9]\d{10,13}|(?:45|47|65)\d{8}", digits))


def _is_public(match: Match) -> bool:
    try:
        return ip_address(match["value"]).is_global
    except ValueError:
        return False


def _is_no_version(match: Match) -> bool:
    """Four numbers are a version when they are named as one, or are small and not used as an address."""
    if not _is_public(match):
        return False
    lead, numbers = before(match), [int(part) for part in match["value"].split(".")]
    if max(numbers) < 10 or numbers[-1] == 0:
        return False
    if _OF_ADDRESSES.search(lead) or re.match(r":\d| port", match.string[match.end() : match.end() + 5]):
        return True
    near = lead + match.string[match.start() : match.end() + 12]
    in_context = numbers[0] < 20 and (_OF_VERSIONS.search(lead) or _VERSION_STEP.search(near))
    return not (max(numbers) < 32 or in_context or _NAMED_VERSION.search(lead))


_EMAIL = Rule(
    "",
    rf"""{START} (?<!\+) (?<!\]@)
         (?P<value> [\w.+-]++ (?:@|%40) (?: [\w-]{{1,63}}+\. ){{1,8}} [^\W\d_]{{2,24}}+ )
         (?! \w | [.-][\w.-]{{1,63}}+:\d )""",
    _is_mailbox,
    "[email]",
)
# Hints are looked for in a copy whose digits are all 0, and whose spaces are _.
_NUMBERS = (
    Rule(
        "phone mobile tel",
        r"""(?i) (?:phone|mobile|\btel) (?:[_ ]?(?:number|no))? \\?["']? [ ]?[:=][ ]? \\?["']?
            (?P<value> \+? \(? \d (?: [ ().-]{0,2} \d ){6,14} )""",
        marker="[phone]",
    ),
    Rule(
        "ssn passport national nhs",
        r"""(?i) (?: \bssn | passport | national[_ ]?id | \bnhs ) (?:[_ ]?(?:number|no))?
            \\?["']? [ :=]{1,3} \\?["']? (?P<value> [a-z]{0,2} \d (?: [ -]?\d ){5,17} [a-z]? ) \b""",
        marker="[national-id]",
    ),
    # Issuers' prefixes and lengths keep epoch times and tick counts from passing as cards.
    Rule(
        "00000000000000 0000_0000 0000-0000",
        rf"""{START} (?P<value> (?:4\d|5[1-5]|2[2-7]|35|6[025]) \d\d ([ -]?) \d{{4}} \2 \d{{4}} \2 \d{{4}}
                              | 3[04678]\d\d ([ -]?) \d{{6}} \3 \d{{4,5}} ) (?![\w-]|\.\d)""",
        _is_card,
        "[card]",
    ),
    Rule(
        "+0",
        r"(?P<value> \+ (?: (?<![\w+].) | (?<=\\[nrt].) ) [1-9] (?: [ ().-]{0,2} \d ){7,14} ) (?![\w:])",
        _is_phone,
        "[phone]",
    ),
    Rule(
        "000-0000 000.0000 000_0000",
        rf"""{START} (?P<value> (?:1-)? (?: \(\d{{3}}\)[ ]?\d{{3}}[ -] | \d{{3}}([.-])\d{{3}}\2 ) \d{{4}} )
             (?![\w-]|\.\d)""",
        marker="[phone]",
    ),
    Rule(
        "000-00-0000 _00_00_00_ 000000",
        r"""(?<![\w-]) (?P<value> \d{3}-\d\d-\d{4}
            | [A-CEGHJ-PR-TW-Z]{2} ([ ]?) \d\d \2 \d\d \2 \d\d \2 [A-D] ) (?![\w-])""",
        marker="[national-id]",
    ),
    Rule(
        "0.0.0 0.00.0 0.000.0",
        r"(?P<value> \d (?: (?<![\w.].) | (?<=\\[nrt].) ) \d{0,2} (?: \.\d{1,3} ){3} ) (?![\w]|\.\d|-[a-z])",
        _is_no_version,
        "[ip]",
    ),
)
_IPV6 = Rule(
    "",
    r"(?P<value> [23] (?<![\w:].) [\da-fA-F]{3} (?: :[\da-fA-F]{0,4} ){2,7} ) (?![\w:])",
    _is_public,
    "[ip]",
)
_MANY_DIGITS = re.compile(r"\d(?:[ ().-]{0,2}\d){3}")
_AS_ZEROS = bytes.maketrans(b"123456789 ", b"000000000_")


def hide_personal_data(text: str, lowered: str) -> str:
    if "@" in text or "%40" in text:
        text = _EMAIL.apply(text)
    if _MANY_DIGITS.search(text):
        text = apply_hinted(_NUMBERS, text, lowered.encode(errors="replace").translate(_AS_ZEROS).decode())
    return _IPV6.apply(text) if "::" in text or text.count(":") >= 7 else text
