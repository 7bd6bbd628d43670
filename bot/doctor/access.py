"""Whether the right people and callers can get in: roles, tokens and packs' approvers."""

from collections.abc import Iterator
from functools import partial

from bot.doctor.check import Bench, Check, Doubt, Fault
from bot.draft_settings import Draft
from bot.settings import Settings
from bot.wiring.risks import staffed_pack
from domain.people import COMMANDER
from domain.text import counted
from pipelines.approvals.settings import unstaffed

SHORT_SECRET = 24
EXAMPLE_ID = "00000000-0000-0000-0000-"


def access_checks(bench: Bench, draft: Draft | None = None) -> Iterator[Check]:
    """A draft may still have the example's ids, and secrets that were made up."""
    settings = bench.settings
    yield Check(
        "roles",
        partial(_roles, settings, draft is not None),
        "List Entra object ids under [roles]. `az ad user show --id ADDRESS --query id` prints one.",
    )
    for name in settings.tokens:
        made_up = draft is not None and f"tokens.{name}.secret" in draft.unset
        fix = "Make a secret with `openssl rand -hex 32`, and give it only the scopes that its caller needs."
        yield Check(f"tokens.{name}", partial(_token, settings, name, made_up), fix)
    if not (settings.tokens or settings.alerts.entra_audiences or settings.alerts.grafana_secret):
        yield Check("tokens", _no_caller, "Add a [tokens.NAME] table, or set alerts.entra_audiences.")
    for name in settings.risks.packs:
        fix = "Correct the pack's files, or staff its approvers under [roles]; see docs/packs.md."
        yield Check(f"risks.packs.{name}", partial(_pack, settings, name), fix)


async def _roles(settings: Settings, is_draft: bool) -> str:
    people = settings.people()
    if not people.most_members(COMMANDER):
        raise Fault(f"Nobody holds the {COMMANDER} role, so nobody can /resolve or /kill.")
    doubts = []
    for role, members in settings.roles.items():
        ids = [str(member.id) for member in members]
        if any(id.startswith(EXAMPLE_ID) for id in ids):
            doubts.append(f"The role {role} still has an id from the example.")
            if not is_draft:
                raise Fault(doubts[-1])
        if len(set(ids)) < len(ids):
            doubts.append(f"The role {role} lists someone twice, who still has one vote.")
        if not people.most_members(role):
            doubts.append(f"The role {role} has no members.")
    doubts += [
        f"Nobody can approve the class {name}: {fault}."
        for name, policy in settings.approvals.policies().items()
        for fault in unstaffed(policy, people)
    ]
    if not people.most_members(role := settings.incidents.revert_role):
        doubts.append(f"Nobody holds the {role} role, which reverts need.")
    if doubts:
        raise Doubt(" ".join(doubts))
    return (
        ", ".join(f"{role}: {len(members)}" for role, members in settings.roles.items()) + "."
        if settings.roles
        else "All are Entra groups."
    )


async def _token(settings: Settings, name: str, made_up: bool) -> str:
    token = settings.tokens[name]
    named = {"workflows": settings.workflows.keys(), "risks": settings.risks.packs.keys()}
    for scope in token.scopes:
        kind, _, which = scope.partition(":")
        if which and kind in named and which not in named[kind]:
            raise Doubt(f"The scope {scope} names nothing in the settings.", "Correct or remove the scope.")
    if twins := [
        other for other, one in settings.tokens.items() if other != name and one.secret == token.secret
    ]:
        raise Doubt(f"It has the same secret as tokens.{twins[0]}, so only the first one's scopes count.")
    if not made_up and len(token.secret.get_secret_value()) < SHORT_SECRET:
        raise Doubt(f"Its secret has fewer than {SHORT_SECRET} characters.")
    if "*" in token.scopes:
        raise Doubt("It may do everything.", "Set `scopes` to what its caller needs.")
    if token.previous_secret:
        raise Doubt("Its previous secret is still valid.", "Remove it once every caller has the new one.")
    return f"May use {', '.join(token.scopes) or 'nothing'}."


async def _no_caller() -> str:
    raise Doubt("No caller can send an alert, a run or a risk.")


async def _pack(settings: Settings, name: str) -> str:
    own = settings.risks.packs[name]
    pack = staffed_pack(name, own, settings.people())
    if own.action_webhook is None:
        raise Doubt("Its actions are recorded, and nothing carries them out.", "Set its action_webhook.")
    return f"It loads, and there are approvers for its {counted(len(pack.actions), 'action')}."
