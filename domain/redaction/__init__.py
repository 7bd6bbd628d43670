"""Takes secrets and personal data out of text, and leaves what an engineer needs to read.

Every pattern is bounded or can start only once in a run of characters, so time is linear in the text.
A pattern runs only when a cheap test says that it may match, which keeps ordinary text fast.
"""

import hashlib
from collections.abc import Callable

from domain.redaction.credentials import hide_credentials
from domain.redaction.named import hide_named_values
from domain.redaction.personal import hide_personal_data
from domain.redaction.rule import SECRET
from domain.redaction.tokens import hide_private_keys, hide_tokens

__all__ = ["SECRET", "hide_secrets", "redact", "redact_name", "redact_secrets"]

_MAX_PASSES = 5
_SHORTEST = len("pwd=x")

_Step = Callable[[str, str], str]
"""Takes the text, and a lower-case copy in which to look for hints."""

_SECRETS = (hide_private_keys, hide_credentials, hide_named_values, hide_tokens)
_EVERYTHING = (*_SECRETS, hide_personal_data)


def redact(text: str) -> str:
    """The text with each secret or personal detail replaced by a marker such as `[email]`."""
    return _until_stable(_EVERYTHING, text)


def hide_secrets(text: str) -> str:
    """The text with each secret replaced by `[redacted]`. Personal details stay."""
    return _until_stable(_SECRETS, text)


redact_secrets = hide_secrets
"""Another name for `hide_secrets`."""


def redact_name(text: str) -> str:
    """A service's, rule's or host's name, unchanged unless it holds a secret.

    A name that loses a part gains a digest of the whole, so different names stay different.
    """
    if (hidden := hide_secrets(text)) == text:
        return text
    return f"{hidden} ({hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:12]})"


def _until_stable(steps: tuple[_Step, ...], text: str) -> str:
    """One replacement can uncover another, so the steps repeat until nothing changes."""
    if len(text) < _SHORTEST or (len(text) < 20 and text.isalpha()):
        return text
    for _ in range(_MAX_PASSES):
        before, lowered = text, text.lower()
        for step in steps:
            text = step(text, lowered)
        if text == before:
            return text
    return SECRET
