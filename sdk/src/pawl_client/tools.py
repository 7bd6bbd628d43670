"""Has calls of tools decided. The decorator and every adapter share this."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, cast

from pawl_client import flows
from pawl_client.errors import Unreachable
from pawl_client.flows import Flow
from pawl_client.models import ApprovalOptions, Decision, ToolOptions


class ToolCall(NamedTuple):
    name: str
    arguments: Mapping[str, Any]
    options: ToolOptions
    key: str | None = None

    @property
    def title(self) -> str:
        return self.options.get("title", self.name)

    @property
    def request(self) -> ApprovalOptions:
        """What the call leaves out cannot be edited."""
        given = {name: one for name, one in self.options.items() if name != "title"}
        rules = self.options.get("editable") or {}
        editable = {name: rule for name, rule in rules.items() if self.arguments.get(name) is not None}
        arguments = {
            name: float(one)
            if isinstance(one, Decimal) and name in editable and editable[name]["type"] == "number"
            else one
            for name, one in self.arguments.items()
        }
        own = {"arguments": arguments, "editable": editable, "key": self.key}
        return cast(ApprovalOptions, {"action": self.name} | given | own)

    def decide(self, patience: float) -> Flow[Decision]:
        return flows.approve(self.title, None, self.request, patience)


def decide_all(calls: Sequence[ToolCall], patience: float) -> Flow[list[Decision]]:
    """Posts every card, and waits for all, so that a restart in between repeats no call. Each needs a key."""
    if len(calls) > 1:
        for call in calls:
            try:
                yield from flows.ask(call.title, None, call.request, patience)
            except Unreachable:
                break
        for call in calls:
            yield from call.decide(patience)
    # The first may have been approved long before the last, so each is read again.
    decisions = []
    for call in calls:
        decisions.append((yield from call.decide(patience)))
    return decisions
