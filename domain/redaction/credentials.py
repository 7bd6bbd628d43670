"""Hides secrets that their place gives away: in an address, a header, or a known command's option."""

import re

from domain.redaction.rule import START, Match, Rule, apply_hinted
from domain.redaction.vocabulary import is_name, is_placeholder, looks_like_password, looks_random


def _is_filled(match: Match) -> bool:
    return not is_placeholder(match["value"])


def _is_login(match: Match) -> bool:
    """`app:…@db:5432` is one. `user:ann@example.com` and `unit:getty@tty1.service` are not."""
    value = match["value"]
    if match["server"]:
        return _is_filled(match)
    return looks_like_password(value) and not value.islower() and not re.match(r"\d+/", value)


def _is_no_word(match: Match) -> bool:
    value = match["value"].rstrip(".:")
    return _is_filled(match) and not (is_name(value) and re.fullmatch(r"[A-Za-z][a-z_-]*|[A-Z]+|\d+", value))


def _is_basic_login(match: Match) -> bool:
    return looks_random(match["value"]) or match["value"].endswith("=")


def _option(hints: str, command: str, option: str) -> Rule:
    """A short option such as `-p` means a password only to some commands."""
    return Rule(
        hints,
        rf"""\b(?:{command})\b (?: (?![|;&][ ]) [^\n] ){{0,300}}? [ ] (?:{option}) (?P<quote> \\?["'] )?+
             (?P<value> (?(quote) (?: (?!(?P=quote)) [^\n] ){{1,256}}+
                                 | (?!-) (?: (?!\\[n"]) [^\s"'`] )++ ) )""",
        _is_filled,
    )


_ADDRESSES = (
    Rule(
        "://",
        r"""://[^\s/:\"\[]{0,128}+: (?! \d{2,5}[/?#,;] )
            (?P<value> [^\s\"@]{0,256}+ (?: @ [^\s\"@?=,;]{0,64}+ (?<!/) (?=@(?!sha256:)) ){0,4}+ )
            @(?!sha256:)""",
        _is_filled,
    ),
    Rule("://", r"://(?P<value> [\w-]{20,256}+ ) @", lambda match: looks_random(match["value"])),
    Rule(
        ":",
        rf"""{START} (?<![/:]) (?!mailto:|sips?:) [\w.-]{{1,64}}+ : (?!//)
             (?P<value> [^\s\"@:]{{1,128}}+ (?: @[^\s\"@:(/,]{{1,64}}+ (?=@) )?+ ) @(?!sha\d+:)
             (?= (?P<server> (?:tcp|unix)?\( | [\w.-]{{1,200}}+ :\d{{2,5}}\b | \d+\.\d+\.\d+\.\d )
               | [a-z] )""",
        _is_login,
    ),
    Rule(
        "oracle sqlplus",
        r"(?: jdbc:oracle:\w{3,4}: | sqlplus[ ](?:-\w[ ])? ) \w{1,64}+ / (?P<value> [^\s@]{1,128}+ ) @",
        _is_filled,
    ),
)
_WEBHOOKS = (
    Rule(
        "hook discord hc-ping pagerduty",
        r"""(?: hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers|actions|commands)
              | \.office(?:365)?\.com/webhook(?:b2)? | discord(?:app)?\.com/api/(?:v\d+/)?webhooks
              | hooks\.zapier\.com/hooks/catch | hc-ping\.com | pagerduty\.com/integration )
            / (?P<value> [\w@/%-]{8,}+ )""",
    ),
    Rule("hooks/", r"/(?:web)?hooks/ (?P<value> [\w-]{20,}+ )", lambda match: looks_random(match["value"])),
    Rule("code=", r"[?&]code= (?P<value> [\w%/+.-]{20,}+ =*+ )", lambda match: not is_name(match["value"])),
)
_COOKIE = r"""[\w.$-]{1,128}+ = (?: "[^\s";]*+" | (?: (?!\\[nr"]) [^\s;"'\]] )*+ )"""
_HEADERS = (
    Rule(
        "bearer",
        r"(?i) bearer (?:[ \t]{1,8}+|%20) (?P<value> [\w.~+/:%|-]{8,}+ (?!=[\"\\\w]) =*+ )",
        _is_no_word,
    ),
    Rule("basic", r"\bBasic[ ] (?P<value> [A-Za-z\d+/]{8,}+ ={0,2}+ ) (?![\w\"]{2})", _is_basic_login),
    Rule(
        "authorization",
        r"""(?i) authorization \\?["']? [ ]?[:=][ ]? \[? \\?["']? [a-z][\w-]{2,24}+ [ ]
            (?P<value> [\w.~+/:%-]++ (?!=[\"\\\w]) =*+ )""",
        lambda match: looks_random(match["value"]),
    ),
    Rule(
        "cookie",
        rf"""(?i) cookies? \\?["']? [ ]?[:= ][ ]? \[? \\?["']?
             (?P<value> {_COOKIE} (?: ;[ ]? {_COOKIE} )*+ )""",
    ),
    Rule(
        "identified",
        r"(?i) identified[ ](?:with[ ]\w{1,40}+[ ])?by[ ] ['\"] (?P<value> [^'\"\n]++ )",
        _is_filled,
    ),
)
_COMMANDS = (
    _option(
        "curl",
        "curl",
        r"""(?: -[a-zA-Z]{0,4}[uU][ ]? | --(?:proxy-)?user[ =] ) (?:\\?["'])? [^\s:]{0,128}+ :""",
    ),
    _option("mysql mariadb", r"mysql\w{0,8} | mariadb", "-p"),
    _option("sshpass", "sshpass", "(?<=sshpass[ ]) -p[ ]?"),
    _option(
        "login mongo",
        r"""(?:docker|podman|az|acr|oc|cf|registry)[ ]login
            | mongo(?:sh|dump|restore|export|import)?(?=[ ]-|[ ]mongodb)""",
        "-p[ =]",
    ),
    _option("smbclient rpcclient", "smbclient | rpcclient", r"(?:-U[ ]?|--user=) [^\s%]{1,128}+ %"),
    _option("rabbitmqctl", "rabbitmqctl", r"(?:add_user|change_password|authenticate_user) [ ]\S{1,128}+[ ]"),
    _option("snmp", "snmp(?:bulk)?(?:walk|get|set)", "-[cAX][ ]"),
    Rule(
        "--password-stdin",
        r"""\becho[ ] (?:-n[ ])? ["']? (?P<value> [^\s"'|]{1,4096}+ ) ["']? [ ]?\|
            (?= [^\n|]{0,200}? --password-stdin )""",
        _is_filled,
    ),
    _option("redis-cli", "redis-cli", "-a[ ]"),
    _option("sqlcmd bcp mosquitto_", "sqlcmd | bcp | mosquitto_[ps]ub", "-P[ ]?"),
    _option("ldap", "ldap(?:search|add|modify|delete|whoami)", "-w[ ]"),
    _option("securestring", "ConvertTo-SecureString", r"(?=\\?[\"']) | (?<=SecureString[ ])(?!\$)"),
)
_ELSEWHERE = (*_WEBHOOKS, *_HEADERS)


def _any_hint(rules: tuple[Rule, ...]) -> re.Pattern[str]:
    return re.compile("|".join(re.escape(hint) for rule in rules for hint in rule.hints))


_HINTS, _COMMAND_HINTS = _any_hint(_ELSEWHERE), _any_hint(_COMMANDS)


def hide_credentials(text: str, lowered: str) -> str:
    if _HINTS.search(lowered):
        text = apply_hinted(_ELSEWHERE, text, lowered)
    if " " in text and _COMMAND_HINTS.search(lowered):
        text = apply_hinted(_COMMANDS, text, lowered)
    return apply_hinted(_ADDRESSES, text, lowered) if "@" in text else text
