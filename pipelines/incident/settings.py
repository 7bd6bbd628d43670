"""When alerts become an investigation, and when they become a new incident."""

from collections.abc import Sequence
from datetime import timedelta
from zoneinfo import ZoneInfo

from pydantic import Field

from domain.base import Section
from domain.people import COMMANDER
from domain.routing import Route
from domain.told import Policy
from pipelines.incident.webhooks import IncidentWebhook


class IncidentSettings(Section):
    investigate_up_to: int = Field(
        2, ge=-1, le=4, description="Sev0 to this severity are investigated; the others get a plain card."
    )
    flap_minutes: float = Field(
        15, ge=0, description="Firing again this soon after a resolve reopens the incident, as flapping."
    )
    acknowledge_minutes: float = Field(
        10, gt=0, description="Without a route's `chain`, an unanswered call is repeated after this long."
    )
    reminders: int = Field(3, ge=1, description="How many times it is.")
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
    update_minutes: float = Field(
        30, ge=0, description="A Sev0 or Sev1 with no `/update` for this long gets a reminder. 0 for none."
    )
    time_zone: ZoneInfo = Field(
        ZoneInfo("UTC"), description="Whose night `/stats` counts, for people who are called by role."
    )
    webhooks: dict[str, IncidentWebhook] = Field({}, max_length=5, description="Told of incidents' changes.")

    def policy(self, routes: Sequence[Route]) -> Policy:
        return Policy(
            remind_after=timedelta(minutes=self.acknowledge_minutes),
            reminders=self.reminders,
            acknowledgement_covers=timedelta(minutes=self.cover_minutes),
            routes=routes,
        )
