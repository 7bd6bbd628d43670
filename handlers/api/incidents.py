"""Reading incidents, and their reviews."""

from aiohttp import web

from domain.incident import Incident
from handlers.api.endpoint import Call, Endpoint
from handlers.api.reading import find, reading
from handlers.api.resources import INCIDENTS
from pipelines.incident.history import review_of


async def _review(call: Call) -> web.Response:
    call.require("read")
    review = await review_of(call.pawl.records, await find(call, Incident))
    return web.Response(text=review.markdown(), content_type="text/markdown")


ENDPOINTS = [
    *reading(INCIDENTS),
    Endpoint(
        "GET",
        "/v1/incidents/{id}/review",
        _review,
        "Read the draft of an incident's review, as Markdown",
        media_type="text/markdown",
    ),
]
