"""Compares the names that alerts, pipelines and people give to an environment."""

import re

_PRODUCTION = {"production", "prod", "prd", "live"}
_OTHER_STAGES = {
    **dict.fromkeys(("staging", "stage", "stg"), "staging"),
    **dict.fromkeys(("development", "develop", "dev"), "development"),
    **dict.fromkeys(("test", "testing", "tst"), "test"),
    **dict.fromkeys(("preview", "review", "pr"), "preview"),
    **{name: name for name in ("qa", "uat", "sandbox", "integration", "preprod", "nonprod")},
}


def _words(name: str | None) -> set[str]:
    joined = re.sub(r"(?<![a-z])(pre|non)[\W_]?prod(uction)?", r"\1prod", (name or "").casefold())
    return set(re.findall(r"[^\W\d_]+|\d+", joined)) - _PRODUCTION


def stage_of(name: str | None) -> set[str]:
    """Empty for production, which a name that says nothing else is taken to be."""
    return {_OTHER_STAGES[word] for word in _words(name) if word in _OTHER_STAGES}


def deployed_in(named: str | None, wanted: str | None) -> bool:
    """Whether a deployment to `named` counts for an incident in `wanted`. One that names none always does.

    `prod` is `production`, and takes in `prod-eu`. `prod-eu` is neither `prod-us` nor `staging-eu`.
    """
    if not named:
        return True
    own, other = (_words(name) - _OTHER_STAGES.keys() for name in (named, wanted))
    return stage_of(named) == stage_of(wanted) and (own <= other or other <= own)
