"""What goes to Pawl, and what comes back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Required, Self, TypedDict

Json = dict[str, Any]


class Editable(TypedDict, total=False):
    """What an approver may change an argument to."""

    type: Required[Literal["integer", "number", "string", "boolean"]]
    minimum: float
    maximum: float
    max_length: int
    choices: Sequence[str | float]


class _Options(TypedDict, total=False):
    action: str | None
    """The action's name, by which Pawl's settings may fix its class."""
    action_class: str | None
    requested_by: str | None
    incident: str | None
    metadata: Mapping[str, Any] | None
    timeout: float | None
    """Seconds. Without it, the class's deadline holds. Afterwards the request is cancelled."""


class _ApprovalOptions(_Options, total=False):
    workflow: str | None
    editable: Mapping[str, Editable] | None


class ApprovalOptions(_ApprovalOptions, total=False):
    arguments: Mapping[str, Any] | None
    key: str | None
    """The same key finds the same request again, after a restart too. Use a new one for each action."""


class ToolOptions(_ApprovalOptions, total=False):
    title: str
    """By default, the tool's name."""


class RunOptions(_Options, total=False):
    confidence: float | None
    rationale: str | None
    agent: str | None
    agent_version: str | None
    key: str | None


@dataclass(frozen=True)
class _Answer:
    id: str | None
    """None if Pawl was never reached."""
    approved: bool
    """True only if you may act, now."""
    state: str
    """Pawl's word, or `held`, `timeout` or `unreachable`."""
    reason: str
    pending: bool = False
    metadata: Json = field(default_factory=dict)
    raw: Json = field(default_factory=dict, repr=False)
    """Pawl's whole reply."""

    def __bool__(self) -> bool:
        return self.approved

    @classmethod
    def _of(cls, reply: Json, **own: Any) -> Self:
        advice, state = reply["advice"], reply["state"]
        if state in ("approved", "executed") and advice in ("wait", "stop"):
            on_its_way = advice == "wait" and reply["progress"]["state"] in ("cleared", "calling")
            state = "executing" if on_its_way else "held" if advice == "wait" else "expired"
            state = "failed" if reply["progress"]["state"] in ("failed", "unknown") else state
        return cls(
            reply["id"],
            advice == "act",
            state,
            reply["advice_reason"],
            advice == "wait",
            reply["metadata"],
            reply,
            **own,
        )


@dataclass(frozen=True)
class Decision(_Answer):
    """People's answer. It is true only if it is an approval."""

    arguments: Json = field(default_factory=dict)
    """What was approved, with any edits. Act on these, and not on what you sent."""
    edited: Json = field(default_factory=dict)
    """The arguments that an approver changed."""
    approved_by: tuple[str, ...] = ()

    @classmethod
    def of(cls, reply: Json) -> Self:
        arguments = reply["action"]["arguments"]
        edited = {name: arguments[name] for edit in reply["edits"] for name in edit["after"]}
        by = tuple(one["by"]["name"] for one in reply["decisions"] if one["choice"] == "approve")
        if reply["advice"] == "act":
            reply = reply | {"advice_reason": f"Approved by {' and '.join(by)}."}
        return cls._of(reply, arguments=arguments, edited=edited, approved_by=by)

    @property
    def message(self) -> str:
        """For a model: why its call did not run, or what was changed. Empty if it ran as asked."""
        if not self.approved:
            return f"Not approved, so the call was not made. {self.reason}"
        changes = ", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in self.edited.items()
        )
        return f"An approver changed the arguments, and the call was made with {changes}." if changes else ""


@dataclass(frozen=True)
class RunResult(_Answer):
    """What came of an audited run. It is true only if the run is audit-only, and you may act."""

    executed: bool = False
    """Pawl has called the workflow's webhook, so do not act again."""
    result: Any = None
    """What that webhook answered."""
    decision: Any = None
    audited: bool = False
    verdict: str | None = None

    @classmethod
    def of(cls, reply: Json) -> Self:
        own = {name: reply[name] for name in ("result", "decision", "audited", "verdict")}
        return cls._of(reply, executed=reply["advice"] == "done", **own)
