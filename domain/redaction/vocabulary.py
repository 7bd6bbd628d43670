"""Judges whether a setting's name marks a secret, and whether a value reads as one."""

import re
from enum import IntEnum
from functools import lru_cache


class Marks(IntEnum):
    """What a name says of its value."""

    NOTHING = 0
    MAYBE = 1
    """`key`, `session`, `token-service`: a secret only if the value looks random."""
    KEY = 2
    PASSWORD = 3
    """Even a plain word is a secret."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYWORDS = "pass|pw|psw|psk|secret|token|key|cred|auth|sig|sess|salt|pepper|jwt|_pat|_pin|cvv|cvc"
"""Each name that marks anything holds one of these."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(
    r".*(?:password|passwd|passphrase|passcode|pwd)|(?:db|require|store|key|ssh|user)pass|psw|(?:bind|root)pw"
)
_KEY = re.compile(r".*(?:secret|token)|credentials?|creds|authorization|masterauth|sig|psk|jwt|cvv|cvc")
_MAYBE = re.compile(r"auth|signature|salt|pepper|(?:api)?keys|tokens|secrets|passwords|.*sess(?:ion)?(?:id)?")
_SECRET_KEYS = _words(
    """api account access secret private primary secondary master client signing storage subscription
    instrumentation functions function encryption shared license licence auth app application admin
    service hmac jwt sas ssh integration webhook consumer deploy crypto aes openai write session"""
)
_PLAIN_KEYS = _words(
    """partition row cache sort foreign public pub idempotency hash range shard object blob s
    dedup group lock map label topology annotation index unique message record issue project alert
    incident registry lookup cluster redis correlation metric tag config translation host site"""
)
_OFTEN_NAMES = ("routing key", "external secret", "sealed secret", "pull secret")
_PLAIN_TOKENS = _words("key cancellation continuation page next max min per unexpected lease fencing sync")
_PLAIN_PASSES = _words("first second last next render compiler gc tests test proxy fastcgi uwsgi by")
# After the word that marks a secret, these still name the secret itself ...
_VARIANTS = _words(
    """prod production prd dev development staging stage stg test qa uat live old new current previous
    primary secondary base value data string str text plain raw hash b v enc encoded encrypted hex pem
    confirm confirmation ro rw admin json"""
)
# ... and these name a fact about it.
_FACTS = _words(
    """name names id ids ref file path dir url uri endpoint host port type kind length len size count total
    limit ttl age expiry expires expiration expired lifetime timeout seconds ms minutes hours days time at
    version policy enabled disabled required mode method provider issuer audience scope scopes header
    prefix algorithm alg format status state error errors exception code reason source store vault arn
    namespace location field usage used rotation attempts stdin env authentication thumbprint fingerprint
    level rate interval region service server user username class"""
)


@lru_cache(maxsize=4096)
def marks(name: str) -> Marks:
    """Reads `DB_PASSWORD_PROD`, `clientSecret` or `x-api-key` word by word."""
    words = [word.lower() for word in _WORD.findall(name)]
    return max((_word_marks(words, place, name) for place in range(len(words))), default=Marks.NOTHING)


def _word_marks(words: list[str], place: int, name: str) -> Marks:
    word, previous, after = words[place], words[place - 1] if place else "", set(words[place + 1 :])
    is_variable = name.isupper() and "_" in name
    if _PASSWORD.fullmatch(word) or (word in ("pass", "pw") and previous and previous not in _PLAIN_PASSES):
        found = Marks.PASSWORD
    elif f"{previous} {word}" in _OFTEN_NAMES:
        found = Marks.MAYBE
    elif word.endswith("key"):
        kind = word.removesuffix("key") or previous
        if kind in _PLAIN_KEYS or not (word == "key" or kind in _SECRET_KEYS or kind.endswith("api")):
            return Marks.NOTHING
        found = Marks.KEY if is_variable or kind in _SECRET_KEYS or kind.endswith("api") else Marks.MAYBE
    elif word == "token" and previous in _PLAIN_TOKENS:
        return Marks.NOTHING
    elif _KEY.fullmatch(word) or (word in ("pass", "pw") and not previous):
        found = Marks.KEY
    elif _MAYBE.fullmatch(word) or (word in ("pat", "pin") and previous):
        found = Marks.KEY if is_variable and not after and not word.endswith("s") else Marks.MAYBE
    else:
        return Marks.NOTHING
    if after & _FACTS:
        return Marks.NOTHING
    if after <= _VARIANTS or is_variable:
        return found
    return Marks.KEY if found is Marks.PASSWORD and "_" in name else Marks.MAYBE


_PLACEHOLDER = re.compile(
    r"""(?xi) null | nil | none | true | false | yes | no | on | off | undefined | n/a | [\W_]* | x{3,}
    | [\[<(]? (?: redacted | hidden | masked | filtered | empty | nil | none | unset | sensitive ) [\]>)]?
    | <[\w '-]+> | \$\{ [\w.-]+ \}? | \$\( .* | \$? \{\{ .* | \{\d\} | %[sv] | %\w+% | (?-i: \$[A-Z_]+ )
    | @Microsoft\.KeyVault.* | secretref:.* | arn:aws:.*
    | (?-i: (?: AADSTS | IDX | MSIS | AADB2C ) \d{4,8} | ORA-\d{5} | (?: [~.]? /[a-z._-][a-z\d._-]* ){2,} )"""
)
_ERROR_WORDS = _words(
    """a an the is was has have not no cannot can could must should does did will may too at in on for to
    please invalid incorrect wrong bad missing required expired expires revoked rejected refused denied
    failed failure error unable unknown unauthorized unauthenticated forbidden malformed mismatch empty
    blank timeout timed context connection connect dial read write open get post rpc request response
    status unexpected permission access authentication user account field value signature token secret
    secrets key ok valid success accepted changed updated rotated reset set unset provided present absent
    found disabled enabled locked unavailable illegal unsupported insufficient exceeded none eof http
    optional string server service client certificate operation resource"""
)
_ERROR_CODE = re.compile(
    r"""(?x) [1-5]\d\d | 0x[0-9A-Fa-f]{8} | E[A-Z]{4,12} | [A-Z]{1,6}-?\d{3,7}
    | [\w.]+ (?:Exception|Error) | \d{4}-\d\d-\d\d\S* | https?://[^@]+"""
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = re.compile(r"[A-Za-z\d]+")
_NAME = re.compile(
    r"""(?x) [a-z][a-z\d]{0,19}+ (?: [-_./:]++ [a-z\d]{1,15}+ )++ | \d{1,5} [a-z]{0,3}
    | (?: [A-Z]?[a-z]{1,15}+ (?![a-z]) [-_.]? | [A-Z]{2,14} (?![a-z]) _? )++"""
)


def is_placeholder(value: str) -> bool:
    """`null`, `***`, `${DB_PASSWORD}` or a file's path stands where a secret would, and is none."""
    return _PLACEHOLDER.fullmatch(value) is not None


def is_error_word(value: str) -> bool:
    """Whether it begins an error message, as `expired`, `invalid_grant` and `TokenExpired` do."""
    pieces = [piece.lower() for piece in _PIECE.findall(value)]
    if len(pieces) == 1:
        return value.lower() in _ERROR_WORDS and value.lower() != "secret"
    faults = {"invalid", "expired", "missing", "denied", "not", "failed", "unauthorized", "revoked", "err"}
    return not faults.isdisjoint(pieces) and not any(map(str.isdigit, pieces))


def is_error_code(value: str) -> bool:
    return _ERROR_CODE.fullmatch(value) is not None


def is_name(value: str) -> bool:
    """A word, a count, or words that are joined as in `kube-system/tls-cert`."""
    return not looks_random(value) and len(value) < 100 and _NAME.fullmatch(value) is not None


def looks_random(value: str) -> bool:
    """Whether it changes between capitals, small letters and digits more often than any name does."""
    runs = _RUN.findall(value)
    if not (value.islower() or value.isupper()):
        # Base64 has separators of its own, at any place.
        runs.append("".join(runs))
    return any(len(run) >= 16 and len(run) <= 3.3 * len(_PIECE.findall(run)) for run in runs) or any(
        len(run) >= 24 and len(run) <= 8 * sum(map(str.isdigit, run)) for run in runs
    )


def looks_like_password(value: str) -> bool:
    """Letters with digits or signs among them, which is not how a sentence goes on."""
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*+]", value)
    return len(value) >= 6 and bool(mixed) and not is_error_code(value) and not is_name(value)
