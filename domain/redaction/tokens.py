"""Hides secrets that their own shape gives away: private keys, and vendors' tokens."""

import re

from domain.redaction.rule import Match, Rule
from domain.redaction.vocabulary import looks_random

_LABEL = r"[A-Z\d ]{0,30}PRIVATE[ ]KEY[A-Z ]{0,6}"
_PRIVATE_KEY = Rule(
    "",
    rf"""(?P<value> -----BEGIN{_LABEL}----- (?: (?: [^-]++ | -(?!----) )*+ -----END{_LABEL}-----
         # One that was cut short ends with its last line of base64.
         | (?: (?:\s|\\++[nr])*+ (?: [A-Za-z\d+/=]{{16,}}+ | (?:Proc-Type|DEK-Info):[ ][\w,-]++ ) )*+ ) )""",
)

# Each alternative in these three begins with a plain character, which lets the search skip ahead.
_PREFIXES = r"""
    gh[pousr]_ | github_pat_ | gl(?:pat|rt|dt|ptt|cbt)- | glsa_ | glc_ | xox[abcdeprs][-.] | xapp-\d
    | AIza | GOCSPX- | ya29\. | dckr_pat_ | shp(?:at|ss|ca|pa)_ | whsec_ | do[por]_v1_ | pypi-AgE
    | hv[sbr]\.(?=\w{0,20}[A-Z\d]) | ATATT | ATBB | NRAK- | PMAK- | sq0(?:atp|csp)- | lin_api_ | sntry[su]_
    | AGE-SECRET-KEY- | dp\.(?:pt|st|sa)\. | xkeysib- | sq[uap]_(?=[\da-f]{40}) | dt0c01\.
    | LS0tLS1CRUdJTi(?=BSU0Eg|BQUklW|BFQyBQ|BPUEVO)  # base64 of a private key
"""
_PREFIXES_OF_NAMES_TOO = "sk- | hf_ | npm_ | gsk_ | xai- | pplx- | r8_ | pul- | sbp_ | ntn_ | nvapi- | tskey-"
_SIGNS_OF_THE_REST = r"""
    eyJ | k_(?:live|test|prod) | A[KS]IA | SG\. | dapi | SK[\da-f] | -us\d | \.atlasv1 | oy2
    | :AA | Q~ | JQQJ | == | \+A | Az[CFS] | \$[2a56y]"""
_MAY_HOLD_ONE = re.compile(f"{_PREFIXES} | {_PREFIXES_OF_NAMES_TOO} | {_SIGNS_OF_THE_REST}", re.VERBOSE)
_SHORTEST = 18


def _is_token(match: Match) -> bool:
    """`sk-payments-gateway-production` is a service: a token has a long unbroken or a random part."""
    if body := match["body"]:
        return looks_random(body) or bool(re.search(r"[^\W_]{32}|[A-Z\d]{20}", body))
    return not match[0].startswith("eyJ") or "." in match[0]


_TOKEN = Rule(
    "",
    rf"""(?: (?<![A-Za-z\d]) | (?<=\\[nrt]) | (?<=%[23][\dA-D]) ) (?P<value>
          eyJ[\w-]{{8,}}+ (?: \.[\w-]*+ ){{0,4}}+                                  # a JWT, if it has a dot
        | (?:{_PREFIXES}) [\w+/=-]{{16,}}+ (?: \.[\w-]{{8,}}+ )*+
        | (?<![_-]) (?:{_PREFIXES_OF_NAMES_TOO}) (?P<body> [\w-]{{20,}}+ )
        | [sr]k_(?:live|test|prod)_[A-Za-z\d]{{10,}}+ | A[KS]IA[A-Z\d]{{16}}\b     # Stripe, AWS
        | SG\.[\w-]{{16,32}}+\.[\w-]{{16,}}+                                       # SendGrid
        | (?:dapi|SK)[\da-f]{{32}}\b | [\da-f]{{32}}-us\d\d?\b             # Databricks, Twilio, Mailchimp
        | [A-Za-z\d]{{14}}\.atlasv1\.[\w=-]{{40,}}+ | oy2[a-z\d]{{43}}\b           # Terraform, NuGet
        | (?:bot)?\d{{8,10}}:AA[\w-]{{30,}}+                                       # Telegram
        | [\w~.-]{{3}}\dQ~[\w~.-]{{30,}}+                                          # an Entra client secret
        | [A-Za-z\d]{{52}}JQQJ[A-Za-z\d]{{20,}}+                                   # an Azure service key
        | (?<![+/]) (?: (?<!sha512[-:]) [A-Za-z\d+/]{{86}}==                       # Storage, Service Bus
            | [\w+/-]{{33,44}} (?: \+A(?:Sb|Eh|Rm|CR) | Az(?:Ca|Fu|Se) ) [\w+/-]{{5,6}} ={{0,2}} (?![\w+/]) )
        | \$(?: 2[aby] | argon2(?:id|i|d) | apr1 | [56y] )\$ [\w./+$=,]{{20,}}+    # a password's hash
    )""",
    _is_token,
)


def hide_private_keys(text: str, lowered: str) -> str:
    return _PRIVATE_KEY.apply(text) if "-----begin" in lowered else text


def hide_tokens(text: str, lowered: str) -> str:
    for word in text.split():
        if len(word) >= _SHORTEST and _MAY_HOLD_ONE.search(word):
            return _TOKEN.apply(text)
    return text
