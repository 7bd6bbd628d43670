"""When alerts become an investigation, and when they become a new incident."""

from pydantic import Field

from domain.base import Section
from domain.people import COMMANDER


class IncidentSettings(Section):
    investigate_up_to: int = Field(
        2, ge=-1, le=4, description="Sev0 to this severity are investigated; the others get a plain card."
    )
    flap_minutes: float = Field(
        15, ge=0, description="Firing again this soon after a resolve reopens the incident, as flapping."
    )
    acknowledge_minutes: float = Field(
        10, gt=0, description="An unacknowledged Sev0 or Sev1 mentions its commanders again after this long."
    )
    reminders: int = Field(3, ge=1, description="How many times it does.")
    cover_minutes: float = Field(
        30, ge=0, description="For this long, an acknowledgement covers new alerts that are no worse."
    )
    still_firing_minutes: float = Field(
        15, ge=0, description="An alert that is repeated this long after a `/resolve` reopens the incident."
    )
    late_copy_seconds: float = Field(
        120, ge=0, description="For this long after an alert's Resolved, a repeat of its Fired is ignored."
    )
    revert_role: str = Field(COMMANDER, description="The role that may create a revert PR.")
