"""Turns whatever a handler raises into an `application/problem+json` reply."""

from http import HTTPStatus

import structlog
from aiohttp import web
from pydantic import ValidationError
from pydantic_core import to_json

from clients.signing_keys import KeysUnavailable
from domain.base import describe, shorten
from domain.errors import NotFound, Refused
from handlers.api.body import Problem
from store.contract import Unavailable

log = structlog.get_logger()

RETRY_SECONDS = 5
FAULTS_SHOWN = 10


def json_reply(body: object, status: int = 200, content_type: str = "application/json") -> web.Response:
    return web.Response(body=to_json(body), status=status, content_type=content_type)


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case ValidationError():
            return Problem(422, "; ".join(shorten(fault, 300) for fault in describe(error)[:FAULTS_SHOWN]))
        case Refused():
            return Problem(404 if isinstance(error, NotFound) else 422, str(error))
        case web.HTTPException():
            return Problem(error.status, f"path: {error.reason}")
        case Unavailable():
            return Problem(
                503, f"The store is unavailable, so nothing was acknowledged. {error}", RETRY_SECONDS
            )
        case KeysUnavailable():
            return Problem(503, str(error), RETRY_SECONDS)
    log.error("request failed", exc_info=error)
    # 503 is the one status that every alert sender retries.
    return Problem(503, "Pawl failed on this request; its log says why.", RETRY_SECONDS)


def problem_reply(request: web.Request, error: Exception) -> web.Response:
    problem = as_problem(error)
    # The path only: a query string may hold a secret.
    log.info(
        "refused", method=request.method, path=request.path, status=problem.status, detail=problem.detail
    )
    body = {"title": HTTPStatus(problem.status).phrase, "status": problem.status, "detail": problem.detail}
    response = json_reply({"type": "about:blank", **body}, problem.status, "application/problem+json")
    if problem.retry_after:
        response.headers["Retry-After"] = str(problem.retry_after)
    if problem.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
