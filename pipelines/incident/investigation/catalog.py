"""The allow-list: every query that may run, read from data files."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from clients.files import files_in, read_toml, reading
from clients.prometheus import PromqlBody
from clients.telemetry.base import Argument, Kql, Language, Request
from domain.base import Section, shorten
from domain.investigation import Action
from pipelines.incident.cluster import ClusterBody
from pipelines.incident.investigation.conditions import ResultTest, Template
from pipelines.incident.investigation.names import bare
from pipelines.incident.investigation.onset import Measure
from pipelines.incident.investigation.window import LONGEST_PERIOD, Window

BUILT_IN = Path(__file__).parent / "queries"
EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
LONGEST_NAME = 1000
BASELINE_END = "baselineEnd"

Gives = Literal["services", "calls", "timeline", "spans", "deployments"]


class Parameter(Section):
    type: Literal["timestamp", "service", "integer", "name"] = Field(description="The kind of value.")
    default: int | None = Field(None, description="An integer's value when none is given.")
    minimum: int = Field(0, description="An integer's least value.")
    maximum: int = Field(1_000_000, description="An integer's greatest value.")

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        if self.default is not None and not (
            self.type == "integer" and self.minimum <= self.default <= self.maximum
        ):
            raise ValueError("only an integer has a default, which lies between minimum and maximum")
        return self

    def parse(self, text: str, services: Collection[str]) -> Argument:
        if self.type == "service":
            if found := match_service(text, services):
                return found
            raise ValueError(f"must be a service in the telemetry{suggest(text, services)}")
        if self.type == "name":
            if len(text) <= LONGEST_NAME:
                return text
            raise ValueError(f"must be at most {LONGEST_NAME} characters")
        if self.type == "integer":
            if re.fullmatch(r"-?[0-9]{1,18}", text) and self.minimum <= int(text) <= self.maximum:
                return int(text)
            raise ValueError(f"must be a whole number from {self.minimum} to {self.maximum}")
        try:
            moment = datetime.fromisoformat(text.upper())
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            raise ValueError("must be a time such as 2024-01-31T12:00:00Z") from None


STANDARD = {
    "service": Parameter(type="service"),
    "baselineStart": Parameter(type="timestamp"),
    "windowStart": Parameter(type="timestamp"),
    "windowEnd": Parameter(type="timestamp"),
}


class Rule(Section):
    """Makes the rules analyst run a query on every incident and suspect each service that it confirms."""

    claim: Template = Field(description="What a confirming row means, as a short sentence with no stop.")
    action: Action = Field(description="What to do about it.")
    weight: int = Field(ge=1, le=100, description="High for a cause, low for a symptom.")
    size: str = Field(description="The column that orders this query's findings.")
    spreads: Literal["callers", "callee"] | None = Field(
        None, description="`callers` show this symptom too; or it burdens the row's `Callee`."
    )
    rival: bool = Field(False, description="Whether to check it for the alerting service as a rival.")
    measure: Measure | None = Field(None, description="The figure of the timeline that shows when it began.")
    subject: str | None = Field(None, description="The column that names what the timeline is about.")
    code: Literal["stack", "spans", "calls"] | None = Field(
        None, description="Where to find the methods that are compared with recent diffs."
    )
    excess: str | None = Field(
        None, description="The column with the extra failures, or extra milliseconds, over the whole window."
    )
    external: bool = Field(False, description="Whether the fault lies in something that the service uses.")


class Query(Section):
    id: str = Field(pattern=r"^[a-z][a-z0-9-]{0,39}$", description="The name that hypotheses use.")
    description: str = Field(min_length=1, max_length=300, description="What it shows.")
    kql: str = Field("", description="The query, if it is in KQL. Parameters are plain names in it.")
    promql: PromqlBody | None = Field(None, description="The query, if it is for Prometheus.")
    cluster: ClusterBody | None = Field(None, description="The query, if it is for Kubernetes.")
    gives: Gives | None = Field(None, description="What else an investigation takes from its rows.")
    replaces: bool = Field(False, description="Whether it takes the place of the built-in query of this id.")
    keywords: str = Field("", description="Words by which people ask for it, beyond its description's.")
    own_parameters: dict[Annotated[str, StringConstraints(pattern=r"^[a-z][A-Za-z0-9]*$")], Parameter] = (
        Field({}, alias="parameters", description="Parameters beyond the standard four.")
    )
    test: ResultTest = Field(description="What confirms or refutes a hypothesis.")
    rule: Rule | None = Field(None, description="How the rules analyst uses it.")

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if sum(map(bool, (self.kql.strip(), self.promql, self.cluster))) != 1:
            raise ValueError("kql: give one of kql, [promql] and [cluster]")
        if taken := STANDARD.keys() & self.own_parameters.keys():
            raise ValueError(f"parameters.{min(taken)}: every query has this parameter already")
        if self.promql:
            self.promql.check(self.parameters)
        if self.kql.lstrip().startswith("."):
            raise ValueError("kql: must be a query, not a management command")
        for name, parameter in self.own_parameters.items():
            if self.rule and parameter.default is None and parameter.type != "name":
                raise ValueError(f"parameters.{name}: needs a default, since the rules run this query")
        return self

    @property
    def language(self) -> Language:
        return "promql" if self.promql else "cluster" if self.cluster else "kql"

    @property
    def parameters(self) -> dict[str, Parameter]:
        return STANDARD | self.own_parameters

    def bind(
        self, given: Mapping[str, str], window: Window, services: Collection[str], service: str = ""
    ) -> Request:
        """Checks each given value against its type. An empty `service` stands for every service."""
        values: dict[str, Argument] = {
            "service": service,
            "baselineStart": window.baseline_start,
            "windowStart": window.start,
            "windowEnd": window.end,
        }
        values |= {name: "" for name, p in self.own_parameters.items() if p.type == "name"}
        values |= {name: p.default for name, p in self.own_parameters.items() if p.default is not None}
        names = {name.lower(): name for name in self.parameters}
        for typed, text in given.items():
            if not (name := names.get(typed.strip().lower())):
                raise ValueError(
                    f"{self.id} has no parameter {shorten(typed, 40)}; it takes {', '.join(self.parameters)}"
                )
            try:
                values[name] = self.parameters[name].parse(text.strip(), services)
            except ValueError as error:
                raise ValueError(f"{name} {error}") from None
        if absent := [name for name in self.parameters if name not in values]:
            raise ValueError(f"{self.id} needs a value for {', '.join(absent)}")
        times = (values[name] for name in STANDARD)
        first, start, end = (value for value in times if isinstance(value, datetime))
        named = {typed.strip().lower() for typed in given}
        last = window.baseline_end or window.start
        if start != window.start:
            if "baselinestart" not in named and start > EARLIEST:
                first = values["baselineStart"] = start - (last - window.baseline_start)
            last = start
        if not first < start < end:
            raise ValueError("baselineStart, windowStart and windowEnd must be in that order")
        if end - first > LONGEST_PERIOD:
            raise ValueError(f"baselineStart and windowEnd must be within {LONGEST_PERIOD.days} days")
        if not self.kql or BASELINE_END in self.kql:
            values.setdefault(BASELINE_END, last if first < last else start)
        return self.with_values(values)

    def with_values(self, values: Mapping[str, Argument]) -> Request:
        body = self.promql or self.cluster
        return body.bind(values) if body else Kql(self.kql.strip(), values)


def match_service(name: str, services: Collection[str]) -> str | None:
    """The telemetry's spelling of a name that a person or a sender may have cased or shortened."""
    if name in services:
        return name
    wanted = name.strip().casefold()
    if same := next((service for service in services if service.casefold() == wanted), None):
        return same
    namespaced = [service for service in services if bare(service).casefold() == wanted]
    return namespaced[0] if len(namespaced) == 1 else None


def suggest(typed: str, choices: Collection[str]) -> str:
    if close := difflib.get_close_matches(typed[:100], list(choices), n=1):
        return f"; did you mean {close[0]}?"
    return f"; choose from {shorten(', '.join(sorted(choices)), 400)}" if choices else ""


def _read(folder: Path, *more: Path) -> Iterator[tuple[Path, Query]]:
    if not folder.is_dir():
        raise ValueError(f"{folder}: the query folder does not exist")
    for path in (path for one in (folder, *more) for path in files_in(one, ".toml")):
        with reading(path):
            query = Query.model_validate(read_toml(path))
        yield path, query


@cache
def _built_in() -> Mapping[str, Query]:
    return {query.id: query for _, query in _read(BUILT_IN, *BUILT_IN.glob("*/"))}


class Catalog:
    """Iterates over its queries in order of id."""

    def __init__(self, folders: Iterable[Path] = (), off: Iterable[str] = ()) -> None:
        self._queries = dict(_built_in())
        self.own: set[str] = set()
        """The ids of the team's own queries."""
        for folder in folders:
            for path, query in _read(folder):
                if query.id in self.own or (query.id in self._queries and not query.replaces):
                    hint = "" if query.id in self.own else "; add replaces = true to use this one instead"
                    raise ValueError(f"{path}: id: another query is already called {query.id}{hint}")
                if query.replaces and query.id not in self._queries:
                    raise ValueError(f"{path}: replaces: no built-in query is called {query.id}")
                if query.replaces and query.language == self._queries[query.id].language:
                    query = query.model_copy(update={"gives": query.gives or self._queries[query.id].gives})
                self._queries[query.id] = query
                self.own.add(query.id)
        for query in {one.id: one for one in map(self.get, off)}.values():
            del self._queries[query.id]
            if query.gives:  # its rows are still needed, but it accuses nobody
                self._queries[query.id] = query.model_copy(update={"rule": None})

    def giving(self, what: Gives, languages: Collection[Language]) -> list[Query]:
        return [query for query in self if query.gives == what and query.language in languages]

    def __iter__(self) -> Iterator[Query]:
        return (self._queries[name] for name in sorted(self._queries))

    def __len__(self) -> int:
        return len(self._queries)

    def __contains__(self, query_id: object) -> bool:
        return query_id in self._queries

    def get(self, query_id: str) -> Query:
        if query := self._queries.get(query_id.strip().lower()):
            return query
        raise ValueError(f"there is no query {shorten(query_id, 40)}{suggest(query_id, self._queries)}")
