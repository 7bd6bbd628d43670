"""POST /v1/deployments: CI says what it has deployed."""

import re
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator

from clients.git.times import read_time
from domain.redaction import redact
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from pipelines.incident.deployment_reports import KEPT_FOR, Report

CLOCK_SKEW = timedelta(minutes=5)
LONGEST_URL = 500


class DeploymentReport(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    service: str = Field(min_length=1, max_length=200, description="As alerts and telemetry name it.")
    commit: str = Field(description="The sha that now runs. Azure DevOps needs all of it.")
    version: str | None = Field(None, max_length=80, description="As the service's telemetry reports it.")
    environment: str | None = Field(None, max_length=80, description="If not set, it counts in every one.")
    time: datetime | None = Field(
        None, description="When it went live; by default, now. UTC if it has no zone."
    )
    url: str | None = Field(None, max_length=LONGEST_URL, description="The pipeline's run.")

    @field_validator("version", "environment", "time", "url", mode="before")
    @classmethod
    def _empty_is_unset(cls, value: object) -> object:
        """A pipeline's variable that is not set arrives as empty text."""
        return None if isinstance(value, str) and not value.strip() else value

    @field_validator("service", "version", "environment")
    @classmethod
    def _one_line(cls, value: str | None) -> str | None:
        if value and not value.isprintable():
            raise ValueError("must be one line of text")
        return value

    @field_validator("commit")
    @classmethod
    def _a_sha(cls, value: str) -> str:
        if not re.fullmatch(r"[0-9a-f]{7,64}", value.lower()):
            raise ValueError("must be a sha, as `git rev-parse HEAD` gives it; a tag goes in `version`")
        return value.lower()

    @field_validator("time", mode="before")
    @classmethod
    def _as_written(cls, value: object) -> object:
        return read_time(str(value)) if value is not None and str(value).strip() else None

    @field_validator("url")
    @classmethod
    def _a_link(cls, value: str | None) -> str | None:
        if value is None:
            return None
        url = urlsplit(value := value.replace(" ", "%20"))
        if url.scheme not in ("http", "https") or not url.hostname or not re.fullmatch(r"[!-~]+", value):
            raise ValueError("must be an http or https address, with other than ASCII percent-encoded")
        if url.password or redact(value) != value:
            raise ValueError("must hold no password or token")
        return value


class DeploymentAccepted(BaseModel):
    id: str
    time: datetime


async def _report(call: Call) -> Json:
    body = DeploymentReport.model_validate(call.json())
    call.require(f"deployments:{body.service}")
    now = call.pawl.records.clock()
    at = body.time or now
    if at > now + CLOCK_SKEW:
        raise Problem(422, "time: is in the future; give its zone, or leave it out")
    if at <= now - KEPT_FOR:
        raise Problem(422, f"time: is too long ago; deployments are kept for {KEPT_FOR.days} days")
    version = body.version and redact(body.version)
    report = Report(commit=body.commit, at=at, version=version, environment=body.environment, url=body.url)

    async def store() -> Json:
        kept = await call.pawl.incidents.deployments.add(body.service, report, timed=body.time is not None)
        return DeploymentAccepted(id=kept.id, time=kept.at).model_dump(mode="json")

    return await call.once(store)


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/deployments",
        _report,
        "Report a deployment, from CI",
        DeploymentReport,
        DeploymentAccepted,
        admits_itself=True,
    )
]
