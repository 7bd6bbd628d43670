"""Alert webhooks: one endpoint for each sender."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import groupby, islice

from pydantic import BaseModel, ValidationError

from domain.alert import Alert
from handlers.alerts import alertmanager, azure_monitor
from handlers.alerts.settings import AlertSettings
from handlers.alerts.vouching import Senders
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json, Vouch

Parser = Callable[[object, AlertSettings], list[Alert]]
AT_ONCE = 24


class Accepted(BaseModel):
    incidents: list[str]


async def _receive(source: str, parse: Parser, call: Call) -> Json:
    call.require(f"alerts:{source}")
    try:
        alerts = parse(call.json(), call.pawl.senders.settings)
    except ValidationError:
        raise
    except ValueError as error:
        raise Problem(422, str(error)) from error

    async def store() -> Json:
        ids: list[str | None] = []
        for _, alike in groupby(alerts, lambda alert: alert.firing):
            while batch := list(islice(alike, AT_ONCE)):
                ids += await asyncio.gather(*map(call.pawl.incidents.intake.receive, batch))
        return {"incidents": list(dict.fromkeys(filter(None, ids)))}

    return await call.once(store)


def _endpoint(source: str, parse: Parser, body: type[BaseModel], vouch: Vouch | None = None) -> Endpoint:
    handle = partial(_receive, source, parse)
    return Endpoint(
        "POST",
        f"/v1/alerts/{source}",
        handle,
        f"Take alerts from {source}",
        body,
        Accepted,
        url_secret=True,
        vouch=vouch,
    )


ENDPOINTS = [
    _endpoint("azure-monitor", azure_monitor.parse, azure_monitor.CommonAlert, Senders.azure_monitor),
    _endpoint("alertmanager", partial(alertmanager.parse, "alertmanager"), alertmanager.Notification),
    _endpoint("grafana", partial(alertmanager.parse, "grafana"), alertmanager.Notification, Senders.grafana),
]
