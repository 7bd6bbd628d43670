"""What a check finds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pipelines.incident.cluster.objects import NEVER
from pipelines.incident.cluster.state import Pod, Workload

Check = Literal[
    "addresses",
    "admission",
    "config",
    "control-plane",
    "crashes",
    "database",
    "dns",
    "images",
    "jobs",
    "memory",
    "network-policies",
    "nodes",
    "probes",
    "quotas",
    "replicas",
    "routing",
    "scheduling",
    "unready",
    "volumes",
]


@dataclass(eq=False)
class Fault:
    check: Check
    root: str
    """The workload, node or namespace to put right."""
    text: str
    affected: set[Workload] = field(default_factory=set)
    pods: list[Pod] = field(default_factory=list)
    shortfall: str = ""
    """Why it is no more than a lead."""
    secondary: bool = False
    """Whether a failure in something that the workload calls would look the same."""
    explained_by: str = ""
    since: datetime = NEVER


def of_pod(check: Check, pod: Pod, text: str, shortfall: str = "", secondary: bool = False) -> Fault:
    return Fault(check, pod.workload.name, text, {pod.workload}, [pod], shortfall, secondary)


def of_workload(check: Check, workload: Workload, text: str, shortfall: str = "") -> Fault:
    return Fault(check, workload.name, text, {workload}, shortfall=shortfall)
