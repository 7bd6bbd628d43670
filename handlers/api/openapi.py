"""The OpenAPI document, generated from the endpoints and their models."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Literal

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from handlers.api.endpoint import Endpoint, Json
from handlers.api.reading import LONGEST_WAIT

MODE: Literal["validation"] = "validation"
NUMBERS = {
    "limit": {"type": "integer", "minimum": 1, "maximum": 1000},
    "events_after": {"type": "integer", "minimum": 0, "maximum": 10**9},
    "wait": {"type": "number", "minimum": 0, "maximum": LONGEST_WAIT},
}


class ProblemDetails(BaseModel):
    type: str
    title: str
    status: int
    detail: str


def openapi(endpoints: Sequence[Endpoint]) -> Json:
    models: set[type[BaseModel]] = {
        ProblemDetails,
        *(model for one in endpoints for model in (one.body, one.reply, one.waited_reply) if model),
    }
    found, shared = models_json_schema(
        [(model, MODE) for model in sorted(models, key=lambda model: model.__name__)],
        ref_template="#/components/schemas/{model}",
    )
    refs, schemas = {model: found[model, MODE] for model in models}, shared["$defs"]
    paths: dict[str, Json] = {}
    for endpoint in endpoints:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, refs)
    schemes = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "url": {"type": "apiKey", "in": "query", "name": "token"},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Pawl", "version": version("pawl")},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": schemes},
    }


def _operation(endpoint: Endpoint, refs: dict[type[BaseModel], Json]) -> Json:
    text, posts = {"type": "string"}, endpoint.method == "POST"
    parameters = [
        *(
            {"name": name, "in": "path", "required": True, "schema": text}
            for name in re.findall(r"{(\w+)}", endpoint.path)
        ),
        *(
            {"name": name, "in": "query", "description": about, "schema": NUMBERS.get(name, text)}
            for name, about in endpoint.query.items()
        ),
        *([{"name": "Idempotency-Key", "in": "header", "schema": text}] if posts else []),
    ]
    replies = [refs[one] for one in (endpoint.waited_reply, endpoint.reply) if one] or [text]
    reply = {"content": {endpoint.media_type: {"schema": {"anyOf": replies} if replies[1:] else replies[0]}}}
    problem = {"application/problem+json": {"schema": refs[ProblemDetails]}}
    operation = {
        "summary": endpoint.summary,
        "parameters": parameters,
        "security": [{"bearer": []}, *([{"url": []}] if endpoint.url_secret else [])],
        "responses": {
            "202" if posts else "200": {"description": "Stored" if posts else "Found", **reply},
            "default": {"description": "Refused. Retry a 429 or 503 after Retry-After.", "content": problem},
        },
    }
    body = (
        {"required": True, "content": {"application/json": {"schema": refs[endpoint.body]}}}
        if endpoint.body
        else None
    )
    return operation | ({"requestBody": body} if body else {})
