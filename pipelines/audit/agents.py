"""The two models of a workflow: the actor, which proposes, and the auditor, which checks."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from clients.model import Answer, Model
from clients.prompts import Prompt, Prompts
from domain.base import fingerprint
from domain.run import Run
from pipelines.audit.settings import WorkflowSettings

PROMPTS = Path(__file__).parent / "prompts"


class Proposed(BaseModel):
    rationale: str
    decision: str
    confidence: float


class Audited(BaseModel):
    reason: str
    verdict: Literal["pass", "fail", "unsure"]


@dataclass(frozen=True)
class Agents:
    settings: WorkflowSettings
    actor: Model | None
    auditor: Model | None
    prompts: Prompts
    only_token: str | None = None
    """The name of the token that may start this workflow's runs, if just one may."""

    @property
    def has_heir(self) -> bool:
        """Whether it is clear who earned a rate that was stored for the whole workflow."""
        return bool(self.actor or self.only_token)

    def caller_fingerprint(self) -> str:
        """A caller's agent loses its autonomy when either of these settings changes."""
        return fingerprint(self.settings.agent_version, self.settings.instructions)

    async def actor_fingerprint(self) -> str:
        """Autonomy is earned by one model with one prompt, and is lost when either changes."""
        model, parts = self.settings.actor, [self.settings.agent_version, self.settings.instructions]
        if model:
            parts += [urlsplit(model.url).hostname or "", model.name, (await self._actor_prompt()).digest]
        return fingerprint(*parts)

    async def propose(self, run: Run) -> Answer[Proposed]:
        assert self.actor
        return await self.actor.ask(await self._actor_prompt(), self._content(task=run.task), Proposed)

    async def audit(self, run: Run) -> Answer[Audited]:
        assert self.auditor
        assert run.proposal
        shown = {"task": run.task, "decision": run.proposal.decision}
        if self.settings.auditor_sees_rationale:
            shown["rationale"] = run.proposal.rationale
        prompt = await self.prompts.get(self.settings.auditor_prompt or PROMPTS / "auditor.md")
        return await self.auditor.ask(prompt, self._content(**shown), Audited)

    async def _actor_prompt(self) -> Prompt:
        return await self.prompts.current(self.settings.actor_prompt or PROMPTS / "actor.md")

    def _content(self, **shown: object) -> str:
        return json.dumps({"instructions": self.settings.instructions, **shown}, ensure_ascii=False)
