"""Checks a token that Entra issued."""

from collections.abc import Sequence
from typing import Any

import jwt

from clients.signing_keys import SigningKeys

AUTHORITY = "https://login.microsoftonline.com"
LEEWAY_SECONDS = 300


async def claims_of(
    token: str, keys: SigningKeys, tenant: str, audiences: Sequence[str], authority: str = AUTHORITY
) -> dict[str, Any]:
    """Raises PermissionError unless it is current, from this tenant and for one of these audiences."""
    issuers = [f"https://sts.windows.net/{tenant}/", f"{authority}/{tenant}/v2.0"]
    try:
        key = await keys.get(jwt.get_unverified_header(token).get("kid"))
        return jwt.decode(
            token,
            key.public_key,
            ["RS256"],
            {"require": ["exp"]},
            audience=audiences,
            issuer=issuers,
            leeway=LEEWAY_SECONDS,
        )
    except (jwt.PyJWTError, UnicodeError) as error:
        raise PermissionError(str(error)) from error
