"""Who approves what, when a workflow does not say."""

from collections.abc import Iterator, Mapping

from pydantic import Field

from clients.webhook import WebhookSettings
from domain.approval import ApprovalPolicy
from domain.base import Section
from domain.roles import Roles

REVERSIBLE = "reversible"
BUILT_IN = {REVERSIBLE: ApprovalPolicy(), "irreversible": ApprovalPolicy(quorum=2)}


class ApprovalSettings(Section):
    classes: dict[str, ApprovalPolicy] = Field(
        {},
        description="Each action class. Built in: `reversible`, and `irreversible` with a quorum of 2.",
    )
    actions: dict[str, str] = Field(
        {},
        description="`NAME = CLASS` fixes an action's class, whatever its caller says. `*` matches any text.",
    )
    outcome_webhook: WebhookSettings | None = Field(None, description="Told how each request ended.")

    def policies(self, inherited: Mapping[str, ApprovalPolicy] = BUILT_IN) -> dict[str, ApprovalPolicy]:
        """A class named here changes only the keys that it sets."""
        changed = {
            name: ApprovalPolicy(
                **inherited[name].model_dump(exclude_unset=True) | own.model_dump(exclude_unset=True)
            )
            if name in inherited
            else own
            for name, own in self.classes.items()
        }
        return {**inherited, **changed}


def unstaffed(policy: ApprovalPolicy, roles: Roles) -> Iterator[str]:
    """Why nobody could ever approve under this policy."""
    if (members := roles.most_members(policy.role)) < policy.quorum:
        yield f"the quorum is {policy.quorum}, and the role {policy.role!r} has {members} members in [roles]"
    if policy.escalate_to and not roles.most_members(policy.escalate_to):
        yield f"escalate_to names the role {policy.escalate_to!r}, which has no members in [roles]"
    for step in policy.chain:
        if not roles.most_members(step.who):
            yield f"chain names the role {step.who!r}, which has no members in [roles]"
