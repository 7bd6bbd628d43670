"""The tables of forms. Keys are made up, and joined here so that no scanner takes them for real ones."""

import re
from pathlib import Path

KEY = "Zm9v" + "YmFy1" * 7
HEX = "9fceb02d" + "0ae598e9" * 3
PASSWORDS = ["hunter2", "S3cr3t!x9", "Tr0ub4dor-and_3"]
KEYS = [KEY, HEX, "q7Lx" + "P2vN8/rT4k+Wz9Hs3Jd6Fb1Mc5Gy0A=="]
_SAMPLES = {"P": PASSWORDS, "K": KEYS, "X": PASSWORDS + KEYS}

_PREFIXES = """
    ghp_ ghs_ github_pat_ glpat- glsa_ xoxb-12-34- xapp-1- AIza GOCSPX- ya29. dckr_pat_ shpat_ whsec_
    dop_v1_ pypi-AgE hvs. ATATT NRAK- PMAK- lin_api_ sntrys_ AGE-SECRET-KEY- dp.pt. sk_live_ rk_test_
    sk- sk-proj- sk-ant-api03- hf_ npm_ gsk_ tskey-auth- abc8Q~ 123456789:AA $2b$12$
"""
TOKENS = [
    *(prefix + KEY for prefix in _PREFIXES.split()),
    "sk-" + HEX,
    "dapi" + HEX,
    HEX + "-us12",
    "ASIA" + "ABCDEFGH12345678",
    f"SG.{KEY[:22]}.{KEY}",
    (KEY * 3)[:86] + "==",
    (KEY * 2)[:52] + "JQQJ" + KEY[:28],
    KEY[:33] + "+ASb" + "Zm9vYm=",
]


def _lines(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


def filled(form):
    """Each text that a form stands for, with what it should become."""
    head, secret, tail = re.split("[«»]", form)
    return [(head + one + tail, f"{head}[redacted]{tail}") for one in _SAMPLES.get(secret, [secret])]


HIDDEN = _lines("hidden.txt") + [f"got «{token}» back" for token in TOKENS]
KEPT = _lines("kept.txt")
