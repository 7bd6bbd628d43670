"""POST /v1/escalations: a caller asks people for a decision."""

from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, model_validator

from domain.approval import Action, Approval, Ask, fits_a_card
from domain.base import shorten
from domain.editing import Editable
from domain.redaction import redact_secrets
from domain.text import as_text
from handlers.api.asking import (
    TOO_LONG,
    Asking,
    Created,
    Shown,
    class_and_policy,
    fits,
    incident_named,
    require_approvers,
)
from handlers.api.body import Problem
from handlers.api.endpoint import Call, Endpoint, Json
from handlers.api.reading import WAITING, awaited, wait_of
from handlers.api.resources import APPROVALS
from pipelines.actions.escalations import ESCALATION
from pipelines.approvals.settings import REVERSIBLE, unstaffed

ELEMENT = 200
"""About how many characters a card spends on a fact or an input, besides its text."""


class EditableArgument(Editable):
    model_config = ConfigDict(extra="forbid", strict=True)


class Escalation(Asking):
    title: str | None = Field(None, min_length=1, max_length=500)
    details: Shown = None
    text: Annotated[str, AfterValidator(fits)] | None = Field(
        None, description="Instead of title and details."
    )
    arguments: dict[Annotated[str, Field(min_length=1, max_length=80)], JsonValue] = Field(
        {}, max_length=50, description="Exactly what would be done. The card shows each."
    )
    editable: dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")], EditableArgument] = Field(
        {}, max_length=10, description="The arguments that an approver may change."
    )
    workflow: str | None = None
    action_class: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _trimmed(cls, body: object) -> object:
        """Arguments and metadata stay exactly as they were sent."""
        if not isinstance(body, dict):
            return body
        return {name: one.strip() if isinstance(one, str) else one for name, one in body.items()}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.title or self.text):
            raise ValueError("title: send a title, or only text")
        if self.text and self.details is not None:
            raise ValueError("text: send text or details, not both")
        if "details" in self.arguments and (self.text or self.details is not None):
            raise ValueError("arguments.details: that name is taken by `details`")
        return self

    @model_validator(mode="after")
    def _can_be_edited(self) -> Self:
        for name, editable in self.editable.items():
            if name not in self.arguments:
                raise ValueError(f"editable.{name}: there is no such name in `arguments`")
            if not editable.has_type(value := self.arguments[name]):
                raise ValueError(f"editable.{name}: the argument is not of the type {editable.type}")
            if isinstance(value, str) and not editable.choices and len(value) > editable.max_length:
                raise ValueError(f"editable.{name}: the argument is longer than max_length")
            if any(redact_secrets(text) != text for text in (as_text(value), *editable.options)):
                raise ValueError(f"editable.{name}: it looks like a secret, which an input would show")
        if self.arguments and not fits_a_card(
            [self.text, self.details, self.arguments, "x" * self._room_needed()]
        ):
            raise ValueError(f"arguments: {TOO_LONG}, in which editable text counts twice at its max_length")
        return self

    def _room_needed(self) -> int:
        room = ELEMENT * (len(self.arguments) + 2 * len(self.editable))
        for one in self.editable.values():
            room += sum(2 * len(text) + 30 for text in one.options)
            room += 2 * one.max_length if one.type == "string" and not one.options else 0
        return room


async def _escalate(call: Call) -> Json:
    body, wait = Escalation.model_validate(call.json()), wait_of(call)
    title = body.title or shorten((body.text or "").splitlines()[0], 150)
    name = body.action or title
    action_class, policy = class_and_policy(call, body.workflow, name, body.action_class or REVERSIBLE)
    if fault := next(unstaffed(policy, call.pawl.roles), None):
        raise Problem(422, f"action_class: nobody could approve this, because {fault}")
    await require_approvers(call, policy, body.requested_by)
    details = body.text if body.details is None else body.details
    arguments = ({} if details in (None, "", title) else {"details": details}) | body.arguments

    async def request() -> Json:
        ask = Ask(
            owner=ESCALATION,
            title=title,
            action=Action(name=name, arguments=arguments),
            workflow=body.workflow,
            action_class=action_class,
            requested_by=body.requested_by,
            caller=call.caller.name,
            editable={name: Editable(**one.model_dump()) for name, one in body.editable.items()},
            metadata=body.metadata,
            incident=await incident_named(call, body.incident),
        )
        return {"id": (await call.pawl.approvals.request(ask, policy, call.key, body.deadline_seconds)).id}

    reply = await call.once(request)
    if not wait:
        return reply
    _, shown = await awaited(call, APPROVALS, await call.pawl.records.require(Approval, reply["id"]), wait)
    return shown.model_dump(mode="json")


ENDPOINTS = [
    Endpoint(
        "POST",
        "/v1/escalations",
        _escalate,
        "Ask people to approve something",
        Escalation,
        Created,
        waited_reply=APPROVALS.reply,
        query=WAITING,
    )
]
