"""Scores a run against the truth, and compares two runs."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel

from domain.investigation import Hypothesis
from pipelines.incident.cases.truth import Truth

PLACES = ("first", "second", "third")


class Answers(BaseModel):
    """What a run said. A saved report can be read as one."""

    cases: dict[str, list[str]]
    """The services that each case's standing hypotheses blame, likeliest first."""
    verified: list[str] | None = None
    """The cases whose first answer was verified."""
    all_verified: dict[str, list[str]] = {}
    """The services of every verified hypothesis, for each case that has one."""

    def verified_services(self, case: str) -> list[str]:
        return self.all_verified.get(case, [])

    @classmethod
    def of(cls, found: Mapping[str, Sequence[Hypothesis]]) -> Self:
        """A refuted or rejected hypothesis accuses nobody, so it earns nothing."""
        standing = {
            case: [h for h in found[case] if h.verdict not in ("refuted", "rejected")]
            for case in sorted(found)
        }
        return cls(
            cases={case: list(dict.fromkeys(h.service for h in left)) for case, left in standing.items()},
            verified=[case for case, left in standing.items() if left and left[0].verdict == "verified"],
            all_verified={
                case: services
                for case, left in standing.items()
                if (services := [h.service for h in left if h.verdict == "verified"])
            },
        )

    def place(self, case: str, truth: Truth) -> int:
        """Where the right service stands, from 0; past the last place if it is not among them."""
        services = self.cases[case][: len(PLACES)]
        return next((at for at, service in enumerate(services) if truth.is_right(service)), len(PLACES))

    def is_wrong(self, case: str, truth: Truth) -> bool:
        return any(map(truth.is_wrong, self.cases[case][:1]))


def score(answers: Answers, truths: Mapping[str, Truth]) -> dict[str, Any]:
    truth = {case: truths.get(case, Truth()) for case in answers.cases}
    places = {case: answers.place(case, truth[case]) for case in truth}
    right = {case for case in truth if places[case] == 0}
    wrong = {case for case in truth if answers.is_wrong(case, truth[case])}
    verified = set(answers.verified or ()) & (right | wrong)
    only_wrong = {case for case, t in truth.items() if t.wrong and t.service is None and not t.conflict}
    healthy = {case for case, t in truth.items() if t.healthy}
    misled = {case for case in truth if any(map(truth[case].is_wrong, answers.verified_services(case)))}
    return {
        "top1": len(right),
        "top3": sum(place < len(PLACES) for place in places.values()),
        "total": len(truth),
        "verified_first": len(verified),
        "verified_first_right": len(verified & right),
        "verified_wrong": len(verified & wrong),
        "verified_wrong_anywhere": len(misled),
        "healthy": len(healthy),
        "healthy_verified": len(healthy & misled),
        "healthy_named": len(healthy & wrong),
        "unlabelled": sum(not (t.service or t.wrong or t.conflict or t.healthy) for t in truth.values()),
        "conflicting": sum(bool(t.conflict) for t in truth.values()),
        "only_wrong_known": len(only_wrong),
        "known_wrong_repeated": len(only_wrong & wrong),
        **answers.model_dump(),
    }


def compare(before: Answers, now: Answers, truths: Mapping[str, Truth]) -> dict[str, Any]:
    """Both runs are judged by today's truth, so a corrected label is no regression."""
    shared = sorted(before.cases.keys() & now.cases.keys())
    if not shared:
        raise ValueError("the baseline has no case in common with this run")
    better: dict[str, str] = {}
    worse: dict[str, str] = {}
    verdicts = before.verified is not None and now.verified is not None
    for case in shared:
        (old, was), (new, is_now) = (
            _grade(run, case, truths.get(case, Truth()), verdicts) for run in (before, now)
        )
        if new != old:
            (worse if new > old else better)[case] = f"{was} -> {is_now}"
    return {
        "better": better,
        "worse": worse,
        "added": sorted(now.cases.keys() - before.cases.keys()),
        "missing": sorted(before.cases.keys() - now.cases.keys()),
    }


def _grade(run: Answers, case: str, truth: Truth, verdicts: bool) -> tuple[tuple[int, bool], str]:
    """Lower is better. Between equal places, it is worse to have called a wrong answer verified."""
    wrong = run.is_wrong(case, truth)
    misleads = verdicts and wrong and case in (run.verified or ())
    if truth.service is None:
        place, words = int(wrong), "a known wrong answer" if wrong else "no known wrong answer"
    else:
        place = run.place(case, truth)
        words = f"{truth.service} {PLACES[place] if place < len(PLACES) else 'not named'}"
    return (place, misleads), words + (f", {run.cases[case][0]} wrongly verified" if misleads else "")
