"""What a team can tune in an investigation."""

from pathlib import Path

from pydantic import Field

from domain.base import Section


class InvestigationSettings(Section):
    namespaces: list[str] = Field(
        [], description="Prefixes of your own code. Stacks keep these frames; if empty, all but frameworks'."
    )
    query_folders: list[Path] = Field([], description="Folders with your own query files.")
    queries_off: list[str] = Field([], description="The ids of queries to switch off.")
    window_minutes: int = Field(
        10, ge=1, le=720, description="How far back to look when the alert names no period."
    )
    max_window_minutes: int = Field(
        60, ge=1, le=720, description="A longer period in an alert is cut to its last part."
    )
    baseline_minutes: int = Field(
        60, ge=1, le=1440, description="The period before the window that stands for normal."
    )
    late_minutes: int = Field(
        15, ge=0, le=240, description="For how long after a window its telemetry may still be arriving."
    )
    recheck_minutes: int = Field(3, ge=1, le=60, description="How long to wait before verifying again.")
    bundle_tokens: int = Field(6000, ge=1000, description="The most evidence that a model is given.")
