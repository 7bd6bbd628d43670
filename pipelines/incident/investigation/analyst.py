"""The model analyst: asks for hypotheses, and for a second look at one that its query confirmed."""

import re
from pathlib import Path

from pydantic import BaseModel

from clients.model import Answer, Model
from clients.prompts import Prompts
from clients.telemetry import Table
from domain.investigation import Action, Hypothesis
from domain.redaction import redact
from pipelines.incident.investigation.catalog import Catalog
from pipelines.incident.investigation.conditions import show
from pipelines.incident.investigation.evidence import Evidence
from pipelines.incident.investigation.rules import MAX_HYPOTHESES

PROMPTS = Path(__file__).parent / "prompts"
REVIEW_ROWS = 15
_ADDRESS = re.compile(r"(?i)(?:\b[a-z]{2,10}://|\bwww\.)\S+")


class ProposedParameter(BaseModel):
    name: str
    value: str


class ProposedHypothesis(BaseModel):
    rank: int
    service: str
    cause: str
    confidence: float
    evidence: str
    query: str
    parameters: list[ProposedParameter]
    action: Action


class Proposal(BaseModel):
    hypotheses: list[ProposedHypothesis]

    def bounded(self) -> list[Hypothesis]:
        """A strict schema cannot state bounds, so they are applied here."""
        best = sorted(self.hypotheses, key=lambda proposed: proposed.rank)[:MAX_HYPOTHESES]
        return [
            Hypothesis(
                rank=place,
                service=prose(proposed.service, 100),
                cause=prose(proposed.cause, 280),
                confidence=min(proposed.confidence, 1) if proposed.confidence > 0 else 0,
                evidence=tidy(proposed.evidence, 400),
                query=prose(proposed.query, 40),
                parameters={tidy(p.name, 40): tidy(p.value, 100) for p in proposed.parameters[:10]},
                action=proposed.action,
            )
            for place, proposed in enumerate(best, 1)
        ]


class Review(BaseModel):
    stands: bool
    reason: str


def tidy(text: str, limit: int) -> str:
    return show(redact(text), limit)


def prose(text: str, limit: int) -> str:
    """A model's own words, which may send nobody to an address."""
    return tidy(_ADDRESS.sub("[link]", text), limit)


class ModelAnalyst:
    def __init__(self, model: Model, prompts: Prompts, catalog: Catalog) -> None:
        self._model, self._prompts, self._catalog = model, prompts, catalog
        self.name = model.name

    async def propose(self, evidence: Evidence) -> Answer[Proposal]:
        queries = [
            f"{query.id}: {query.description}"
            + "".join(f" Takes {name} ({p.type})." for name, p in query.own_parameters.items())
            for query in self._catalog
            if query.language in evidence.languages
        ]
        content = "\n".join(["# Queries", *queries, "", evidence.text])
        return await self._model.ask(await self._prompts.get(PROMPTS / "hypothesize.md"), content, Proposal)

    async def review(self, hypothesis: Hypothesis, table: Table) -> Answer[Review]:
        query = self._catalog.get(hypothesis.query)
        rows = sorted(table.records(), key=lambda row: not query.test.judge(row))[:REVIEW_ROWS]
        content = "\n".join(
            [
                f"# Hypothesis\n{hypothesis.service}: {hypothesis.cause}",
                f"# Query\n{query.id}: {query.description}\n{hypothesis.reason}",
                "# Result",
                " | ".join(table.columns),
                *(" | ".join(show(value, 120) for value in row.values()) for row in rows),
            ]
        )
        return await self._model.ask(await self._prompts.get(PROMPTS / "review.md"), content, Review)
