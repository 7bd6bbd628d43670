"""What code makes of a model's hypotheses: it rejects the unfounded, and decides actions and blame."""

from domain.investigation import Hypothesis
from pipelines.incident.investigation import guards, judgement, rules
from pipelines.incident.investigation.analyst import prose
from pipelines.incident.investigation.catalog import Catalog
from pipelines.incident.investigation.evidence import Evidence


def screen(proposed: list[Hypothesis], evidence: Evidence, catalog: Catalog) -> list[str]:
    """Marks those that fail a guard, and returns the objections."""
    objections = []
    for hypothesis in proposed:
        try:
            guards.check_quote(hypothesis, evidence)
            hypothesis.service = str(guards.bind(hypothesis, evidence, catalog).arguments["service"])
            hypothesis.query = catalog.get(hypothesis.query).id
        except guards.Rejected as rejected:
            hypothesis.verdict, hypothesis.reason = "rejected", f"Not checked: {rejected}."
            hypothesis.action, hypothesis.parameters, hypothesis.evidence = (
                "AskHuman",
                {},
                prose(hypothesis.evidence, 400),
            )
            objections.append(str(rejected))
    return objections


def settle(
    proposed: list[Hypothesis], evidence: Evidence, catalog: Catalog
) -> tuple[list[Hypothesis], list[str]]:
    """The hypotheses to verify, and notes on where code overruled the model.

    Evidence can carry orders, and a model may obey them. So it can neither add a revert nor leave one out.
    """
    accused, notes = rules.accusations(evidence, catalog), []
    for hypothesis in proposed:
        if hypothesis.verdict == "rejected":
            continue
        asked, hypothesis.action = hypothesis.action, rules.action_of(catalog.get(hypothesis.query))
        found = accused.get(hypothesis.service)
        if found and (asked == "Revert" or hypothesis.query == found.finding.query):
            # The button undoes what code found, so code's words and code's check stand beside it.
            hypothesis.action, hypothesis.blame, hypothesis.cause = "Revert", found.blame, found.cause
            hypothesis.query = found.finding.query
            hypothesis.parameters = {"service": hypothesis.service, **found.finding.period}
            del accused[hypothesis.service]
        elif asked == "Revert" and not any(
            one.blame and one.service == hypothesis.service for one in proposed
        ):
            notes.append(f"The model proposed a revert of {hypothesis.service}, but no commit is to blame.")
    missed = [one for one in rules.hypotheses(evidence, catalog) if one.blame and one.service in accused]

    def falls_short(one: Hypothesis) -> bool:
        rejected = one.verdict == "rejected"
        return rejected or bool(judgement.shortfall(one.query, one.service, evidence, catalog))

    chosen = rules.numbered(
        [*missed, *sorted(proposed, key=falls_short), *rules.bystanders(evidence, catalog)]
    )
    notes += [f"Hypothesis {one.rank} is from the rules, not the model." for one in chosen if one.by_rules]
    return chosen, list(dict.fromkeys(notes))
