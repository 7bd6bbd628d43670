"""POST /v1/risks/{pack}, and reading risks."""

import asyncio

from pydantic import BaseModel

from domain.base import shorten
from domain.detection import Detection
from domain.errors import NotFound
from handlers.api import drasi
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.reading import reading
from handlers.api.resources import RISKS

AT_ONCE = 24


class RisksAccepted(BaseModel):
    risks: list[str]


async def _receive(call: Call) -> Json:
    pawl, path = call.pawl, call.request.match_info
    call.require(f"risks:{path['pack']}")
    if path["pack"] not in pawl.risks.packs:
        known = ", ".join(pawl.risks.packs) or "none"
        raise NotFound(f"pack: there is no {shorten(path['pack'], 80)} in [risks.packs]. Known: {known}.")
    events = drasi.parse(call.json(), pawl.records.clock(), path.get("query", "")[:200])

    async def in_order(changes: list[Detection]) -> list[str | None]:
        return [await pawl.risks.intake.receive(path["pack"], event) for event in changes]

    async def store() -> Json:
        by_item: dict[str, list[Detection]] = {}
        for event in events:
            by_item.setdefault(event.work_item, []).append(event)
        groups = list(by_item.values())
        ids: list[str] = []
        for start in range(0, len(groups), AT_ONCE):
            for found in await asyncio.gather(*map(in_order, groups[start : start + AT_ONCE])):
                ids += filter(None, found)
        return {"risks": list(dict.fromkeys(ids))}

    return await call.once(store)


ENDPOINTS = [
    *(
        Endpoint("POST", f"/v1/risks/{{pack}}{rest}", _receive, summary, drasi.RiskRow, RisksAccepted)
        for rest, summary in {
            "": "Take a Drasi envelope, or one bare row",
            "/changes/{query}": "The same, at the path that Drasi Server appends",
        }.items()
    ),
    *reading(RISKS),
]
