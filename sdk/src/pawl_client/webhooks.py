"""Checks that a webhook came from Pawl."""

import base64
import hmac
import json
import time
from collections.abc import Mapping
from typing import Any

from pawl_client.errors import BadSignature


def verify_webhook(
    secret: str, headers: Mapping[str, str], body: bytes, tolerance: float = 300
) -> dict[str, Any]:
    """Returns the payload, or raises BadSignature. Give it the body's bytes as they arrived.

    It takes either of Pawl's `signing` settings. A delivery can repeat, so act once for each `Webhook-Id`.
    """
    if not isinstance(body, bytes | bytearray):
        raise TypeError("body: give the bytes as they arrived, since those are what was signed")
    if not secret:
        raise ValueError("secret: must not be empty")
    given = {name.lower(): value for name, value in headers.items()}
    id, stamp, offered = (given.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    digest = hmac.digest(secret.encode(), f"{id}.{stamp}.".encode(errors="replace") + body, "sha256")
    expected = b"v1," + base64.b64encode(digest)
    if not any(hmac.compare_digest(expected, one.encode(errors="replace")) for one in offered.split()):
        raise BadSignature("Webhook-Signature: missing, or not made with this secret")
    if not (stamp.isdecimal() and abs(time.time() - int(stamp)) <= tolerance):
        raise BadSignature(f"Webhook-Timestamp: more than {tolerance:g} s from now")
    return dict(json.loads(body))
