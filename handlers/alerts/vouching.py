"""Senders that prove who they are without one of Pawl's tokens."""

import hmac
from collections.abc import Mapping

from clients import pagerduty
from clients.entra import claims_of
from clients.pagerduty import PagerDutySettings
from clients.signing_keys import SigningKeys
from domain.clock import Clock
from handlers.alerts.settings import AlertSettings
from handlers.api.body import Problem
from handlers.api.tokens import Caller

AZURE_MONITOR_APP = "461e8683-5575-4561-ac7f-899cc907d62a"
SIGNATURE = "X-Grafana-Alerting-Signature"
LEEWAY_SECONDS = 300


class Senders:
    def __init__(
        self,
        settings: AlertSettings,
        tenant: str,
        entra_keys: SigningKeys,
        clock: Clock,
        pagers: Mapping[str, PagerDutySettings],
    ) -> None:
        self.settings = settings
        self._pagers = pagers
        self._tenant = tenant
        self._keys = entra_keys
        self._clock = clock

    async def azure_monitor(
        self, headers: Mapping[str, str], body: bytes, known: Caller | None
    ) -> Caller | None:
        """A secure webhook's Entra token: from this tenant, for this audience, held by Azure Monitor."""
        audiences, token = self.settings.entra_audiences, headers.get("Authorization", "").partition(" ")[2]
        if known or not (audiences and token):
            return known
        try:
            claims = await claims_of(token, self._keys, self._tenant, audiences)
        except PermissionError as error:
            raise Problem(
                401, f"Authorization: not a token from the settings, nor a valid Entra one ({error})"
            ) from error
        if claims.get("azp", claims.get("appid")) != AZURE_MONITOR_APP:
            raise Problem(403, "Authorization: this Entra token is not Azure Monitor's")
        return Caller("azure-monitor (Entra)", ("alerts:azure-monitor",))

    async def grafana(self, headers: Mapping[str, str], body: bytes, known: Caller | None) -> Caller | None:
        """With a secret in the settings, a signature is both needed and enough."""
        secrets = [
            one for one in (self.settings.grafana_secret, self.settings.grafana_previous_secret) if one
        ]
        if not secrets:
            return known
        if name := self.settings.grafana_timestamp_header:
            stamp = headers.get(name, "")
            if not (stamp.isdecimal() and abs(self._clock().timestamp() - float(stamp)) <= LEEWAY_SECONDS):
                raise Problem(401, f"{name}: missing, or more than {LEEWAY_SECONDS} s from now")
            body = f"{stamp}:".encode() + body
        given = headers.get(SIGNATURE, "").strip().lower().encode(errors="replace")
        expected = (hmac.digest(one.get_secret_value().encode(), body, "sha256").hex() for one in secrets)
        if not any(hmac.compare_digest(given, one.encode()) for one in expected):
            raise Problem(401, f"{SIGNATURE}: missing, or not the body's HMAC-SHA256")
        return Caller("grafana (HMAC)", ("alerts:grafana",))

    async def pagerduty(self, headers: Mapping[str, str], body: bytes, known: Caller | None) -> Caller | None:
        """Only a signature will do. It speaks for the services that have its secret."""
        offered = headers.get(pagerduty.SIGNATURE, "")
        if signed := [name for name, service in self._pagers.items() if service.signed(body, offered)]:
            return Caller("pagerduty (HMAC)", tuple(f"pagerduty:{name}" for name in signed))
        raise Problem(
            401, f"{pagerduty.SIGNATURE}: missing, or not made with a webhook_secret of the settings"
        )
