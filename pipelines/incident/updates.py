"""Status updates for stakeholders, and the reminder when an urgent incident has had none."""

from datetime import timedelta

from domain.access import Access
from domain.base import shorten
from domain.firing import URGENT
from domain.incident import Incident, Note
from domain.people import Person
from domain.text import duration
from pipelines.notices import NOTICE, NewNotice
from store.change import Change
from store.jobs import Job, JobKind
from store.records import Records

REMIND_OF_UPDATE = JobKind("incident.update-due", "records")
MOST_REMINDERS = 3
"""Since the last update."""


class Updates:
    def __init__(self, records: Records, access: Access, channel: str | None, every: timedelta) -> None:
        self._records = records
        self._access = access
        self._channel = channel
        self._every = every
        self._anywhere = bool(channel or any(route.stakeholders_channel for route in access.routes))

    def channel_for(self, incident: Incident) -> str | None:
        private = self._access.private_routes(incident)
        own = [route.stakeholders_channel for route in private or self._access.routes_of(incident)]
        return next(filter(None, own), None if private else self._channel)

    async def post(self, change: Change[Incident], by: Person, text: str, key: str) -> str:
        incident, channel = change.record, self.channel_for(change.record)
        if await change.first(f"update {key}"):
            incident.last_update = Note(by=by, at=change.now, text=shorten(text, 400))
            incident.update_due, incident.update_reminders = None, 0
            change.event("update", f"Update: {text}", by)
            if channel:
                state = "Resolved" if incident.resolved_at and not incident.merged_into else "Ongoing"
                notice = NewNotice(
                    about=incident.id,
                    channel=channel,
                    tone="good" if state == "Resolved" else "emphasis",
                    title=f"{state} · Sev{incident.severity} · {incident.title}",
                    facts={"Update": text, "By": by.name, "Incident": incident.id},
                )
                change.enqueue(NOTICE, notice)
        if channel:
            return f"The update on {incident.id} is on its way to the stakeholders' channel."
        return (
            f"The update is in the timeline of {incident.id}, but was posted nowhere else: "
            "its route has no stakeholders_channel in the settings."
        )

    def follow(self, change: Change[Incident]) -> None:
        incident = change.record
        if not self._anywhere:
            return
        ended = any(event.type == "resolved" for event in change.events)
        if ended and incident.resolved_at and incident.last_update and self.channel_for(incident):
            change.announce(f"The stakeholders hear that {incident.id} is over only by /update.")
        if not self._is_owed(incident):
            incident.update_due = None
        elif incident.update_due is None:
            incident.update_due = change.now + self._every
            change.job(REMIND_OF_UPDATE, incident.update_due)

    def _is_owed(self, incident: Incident) -> bool:
        going_on = incident.severity <= URGENT and not (incident.resolved_at or incident.silenced_until)
        reminding = bool(self._every) and incident.update_reminders < MOST_REMINDERS
        return going_on and reminding and self.channel_for(incident) is not None

    async def remind(self, job: Job) -> None:
        def apply(change: Change[Incident]) -> None:
            incident = change.record
            if incident.update_due != job.due or not self._is_owed(incident):
                return
            incident.update_due, incident.update_reminders = None, incident.update_reminders + 1
            since = incident.last_update.at if incident.last_update else incident.created_at
            text = f"The stakeholders have had no update on {incident.id} for {duration(change.now - since)}."
            owners = [one for one in (incident.assignee, incident.acknowledged_by) if one and one.in_teams]
            change.event("update-due", text)
            change.announce(f"{text} /update TEXT posts one.", owners[:1])

        if await self._records.row(Incident, job.record_id):
            await self._records.update(Incident, job.record_id, apply)
