"""Acts through a team's own signed webhook: a feature flag, a pipeline, or anything else."""

from collections.abc import Mapping
from secrets import token_hex
from typing import Annotated, Any

from pydantic import BaseModel, Field, JsonValue, ValidationError

from clients.webhook import WebhookFailed, Webhooks
from domain.base import describe
from domain.mitigation import LONGEST_CHANGE, MOST_CHANGES, Plan
from domain.text import as_text
from pipelines.actions.owner import Stale
from pipelines.mitigation.drivers.base import Attempt, Driver, Impossible, Subject, listed
from pipelines.mitigation.parameters import Parameter
from pipelines.mitigation.settings import WebhookAction, filled

PRECONDITION_FAILED = 412

Scalar = Annotated[str, Field(max_length=80)] | bool | int | float | None


class Difference(BaseModel):
    what: str = Field(max_length=80)
    old: Scalar = Field(alias="from")
    new: Scalar = Field(alias="to")


class Preview(BaseModel):
    """A receiver's answer to `runbook.plan`. What could not be shown whole is refused."""

    changes: list[Difference] = Field(max_length=MOST_CHANGES)
    warnings: list[Annotated[str, Field(max_length=LONGEST_CHANGE)]] = Field([], max_length=3)
    version: Scalar = None


class WebhookDriver(Driver):
    def __init__(
        self, settings: WebhookAction, parameters: Mapping[str, Parameter], webhooks: Webhooks
    ) -> None:
        self._settings, self._parameters, self._webhooks = settings, parameters, webhooks

    async def plan(self, subject: Subject) -> Plan:
        if lacking := next((name for name in self._parameters if name not in subject.parameters), None):
            raise Impossible(f"it needs {lacking}=, {self._parameters[lacking].allowed}")
        values = {name: as_text(value) for name, value in subject.values.items()}
        target = filled(self._settings.target, values)
        target += f" in {subject.environment}" if subject.environment else ""
        plan = Plan(target=target, lock=f"webhook {target.casefold()}", changes=[])
        if self._settings.preview:
            preview = await self._preview(subject)
            sides = [(one.what, as_text(one.old), as_text(one.new)) for one in preview.changes]
            forward = [f"{what} {old} → {new}" for what, old, new in sides]
            back = [f"{what} {new} → {old}" for what, old, new in sides]
            plan.warnings, plan.pin = listed(preview.warnings), {"version": preview.version}
        else:
            forward = [filled(self._settings.changes, values)]
            back = [f"Reverses “{forward[0]}”"]
        if self._settings.undo:
            plan.undo = plan.model_copy(update={"changes": listed(back), "warnings": [], "pin": {}})
        plan.changes = listed(forward)
        return plan

    async def _preview(self, subject: Subject) -> Preview:
        answer = await self._webhooks.post(self._settings, token_hex(16), _body("plan", subject), read=True)
        try:
            preview = Preview.model_validate_json(answer)
        except ValidationError as error:
            raise Impossible(f"the webhook's answer is not a plan ({describe(error)[0]})") from None
        if not preview.changes:
            raise Impossible("the webhook says that it would change nothing")
        return preview

    async def apply(self, subject: Subject, plan: Plan, attempt: Attempt) -> None:
        more: dict[str, Any] = {
            "version": plan.pin.get("version"),
            "by": attempt.by,
            "undoes": attempt.undoes,
        }
        body = _body("undo" if attempt.undoes else "execute", subject) | more
        try:
            await self._webhooks.post(self._settings, attempt.key, body)
        except WebhookFailed as error:
            if error.failure.status == PRECONDITION_FAILED:
                raise Stale(
                    f"The webhook says that {plan.target} has changed since this was shown."
                ) from None
            raise


def _body(kind: str, subject: Subject) -> dict[str, JsonValue]:
    return {
        "type": f"runbook.{kind}",
        "runbook": subject.runbook,
        "incident": subject.incident,
        "service": subject.service,
        "environment": subject.environment or None,
        "scope": {**subject.scope},
        "parameters": subject.parameters,
    }
