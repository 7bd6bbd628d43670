"""The names under which exporters count requests, and the PromQL for each figure under each."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field, StringConstraints

from clients.files import read_toml
from clients.prometheus.promql import increase, joined
from domain.base import Section

Label = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Metric = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_:][A-Za-z0-9_:]*$")]
Signal = Literal["$requests", "$failures", "$milliseconds", "$p95", "$calls", "$failed_calls"]
SIGNALS: dict[str, Signal] = {name: name for name in get_args(Signal)}
SEEN_BY_CALLERS = ("$calls", "$failed_calls")


class Convention(Section):
    requests: Metric = Field(description="The counter of requests.")
    service: Label = Field(description="The label that names the service that answers.")
    caller: Label | None = Field(None, description="The label that names the caller, if callers count these.")
    matchers: str = Field("", description="Label matchers that every selector gets.")
    failures: Metric | None = Field(None, description="The counter of failures, if it is another.")
    failed: list[str] = Field([], description="Label matchers, any of which marks a failure.")
    durations: dict[Metric, float] = Field(
        {}, description="Histograms, without `_sum` or `_bucket`, each with the milliseconds in its unit."
    )

    def selector(self, narrowed: str) -> str:
        return f"{self.requests}{{{self._matchers(narrowed)}}}"

    def _matchers(self, narrowed: str, more: str = "") -> str:
        return joined(f'{self.service}!=""', self.matchers, more, narrowed)

    def expression(self, signal: Signal, narrowed: str, by: str, step: int) -> str | None:
        """None if this convention does not have that figure."""

        def gained(metric: str, more: str = "") -> str:
            return increase(
                metric, self._matchers(narrowed, more), step, self.selector(narrowed), self.service
            )

        if signal in ("$requests", "$calls"):
            return f"sum by ({by}) {gained(self.requests)}"
        if signal in ("$failures", "$failed_calls"):
            kinds = self.failed or ([""] if self.failures else [])
            either = " or ".join(gained(self.failures or self.requests, kind) for kind in kinds)
            return f"sum by ({by}) ({either})" if either else None
        parts = (
            f"{unit:g} * histogram_quantile(0.95, sum by (le, {by}) {gained(name + '_bucket')})"
            if signal == "$p95"
            else f"{unit:g} * sum by ({by}) {gained(name + '_sum')}"
            for name, unit in self.durations.items()
        )
        return " or ".join(parts) or None


@cache
def built_in() -> tuple[Convention, ...]:
    listed = read_toml(Path(__file__).with_suffix(".toml"))
    return tuple(map(Convention.model_validate, listed["conventions"]))
