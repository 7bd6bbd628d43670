"""Opens a revert of the commits that a verified hypothesis blames. It never merges."""

from datetime import timedelta

from clients.failures import CallFailed, Failure
from clients.git import GitError, RevertConflict, Reverter
from domain.access import Access
from domain.action import Progress
from domain.approval import Approval
from domain.base import Value
from domain.errors import Refused
from domain.incident import Incident
from domain.people import Person
from domain.record import Priority
from domain.revert import CONFLICT, Revert
from pipelines.actions.owner import Done, Owner, Stale, Which, report
from store.change import Change
from store.jobs import JobKind
from store.links import Links
from store.records import Records


class RevertOn(Which):
    branch: str

    @property
    def name(self) -> str:
        return self.branch


REVERT = JobKind("incident.revert", "calls", attempts=8, payload=RevertOn)
AWAIT_DEPLOYMENT = JobKind("incident.await-revert", "calls", payload=RevertOn)
EXECUTE_WITHIN = timedelta(hours=1)


class FirstAsked(Value):
    """Every incident that blames the same commits uses this branch, and so finds the same pull request."""

    incident: str
    branch: str


class Reverts(Owner[Incident]):
    """An action's name is its branch."""

    label = "revert"
    kind = Incident

    def __init__(self, records: Records, access: Access, role: str, reverter: Reverter) -> None:
        self._records = records
        self._access = access
        self._role = role
        self._reverter = reverter
        self._first = Links(records.store, "revert", FirstAsked)

    async def request(self, incident_id: str, by: Person, number: int, rank: int) -> Incident:
        """The commits come from the record. A repeat changes nothing, unless the last try failed."""

        async def apply(change: Change[Incident]) -> str | None:
            incident = change.record
            if not self._access.holds(by, self._role, incident):
                incident.refused += 1
                change.event("refused", f"Tried to create a revert without the {self._role} role.", by)
                doubt = self._access.roles.doubt(self._role)
                return f"A revert needs the {self._role} role. The attempt was recorded.{doubt}"
            hypothesis = (await change.whole()).hypothesis(number, rank)
            if not (hypothesis and hypothesis.blame and incident.offers_revert(hypothesis)):
                return (
                    "This is no longer a verified revert, or has been marked wrong, so nothing was created."
                )
            earlier = incident.revert_of(hypothesis)
            if earlier and earlier.state != "failed":
                return None
            shas = [commit.sha for commit in hypothesis.blame.commits]
            branch = f"pawl/revert-{incident.id.lower()}-{shas[0][:8]}-{len(shas)}"
            progress = Progress(unconfirmed=earlier.progress.unconfirmed if earlier else 0)
            progress.clear(change.now + EXECUTE_WITHIN)
            incident.reverts[branch] = Revert(
                service=hypothesis.blame.service,
                shas=shas,
                by=by,
                investigation=number,
                hypothesis=rank,
                progress=progress,
            )
            change.event("revert-requested", f"Asked to revert {', '.join(sha[:7] for sha in shas)}.", by)
            change.enqueue(REVERT, RevertOn(branch=branch), priority=Priority.HIGH)
            return None

        incident, refusal = await self._records.update(Incident, incident_id, apply)
        if refusal:
            raise Refused(refusal)
        return incident

    def progress(self, record: Incident, name: str) -> Progress | None:
        return record.reverts[name].progress if name in record.reverts else None

    def names(self, record: Incident) -> list[str]:
        return list(record.reverts)

    def title(self, record: Incident, name: str) -> str:
        return f"Revert {', '.join(sha[:7] for sha in record.reverts[name].shas)} for {record.id}"

    def switch(self, record: Incident, name: str) -> None:
        return None

    async def check(self, change: Change[Incident], name: str, approval: Approval | None) -> str | None:
        incident = await change.whole()
        blaming = [one for one in incident.hypotheses if incident.revert_of(one) == incident.reverts[name]]
        return (
            "Its hypothesis has been marked wrong." if any(map(incident.is_marked_wrong, blaming)) else None
        )

    async def call(self, record: Incident, name: str, approval: Approval | None) -> Done:
        revert = record.reverts[name]
        first = await self._first.claim(" ".join(revert.shas), FirstAsked(incident=record.id, branch=name))
        body = f"{revert.by.name} asked for this revert from {record.id} in Teams. Pawl never merges."
        try:
            reverted = await self._reverter.revert(
                revert.service, revert.shas, first.branch, self.title(record, name), body
            )
        except RevertConflict as conflict:
            raise Stale(f"{CONFLICT} {conflict}") from None
        except GitError as error:
            failure = Failure("retry" if error.transient else "give up", may_have_acted=error.transient)
            raise CallFailed(str(error), failure) from None
        made = "Revert pull request opened from" if reverted.url else "Revert made on"
        shared = f" {first.incident} asked for the same one." if first.incident != record.id else ""
        return Done(f"{made} branch {reverted.branch}.{shared} Nothing was merged.", reverted.url)

    def moved(self, change: Change[Incident], name: str) -> None:
        revert = change.record.reverts[name]
        revert.show_progress()
        report(change, self.label, name, revert.progress)
        if not revert.progress.is_open:
            change.event(f"revert-{revert.state}", revert.outcome, revert.progress.by, url=revert.url)
            change.announce(revert.outcome, [revert.by])
        if revert.progress.state == "executed":
            change.enqueue(AWAIT_DEPLOYMENT, RevertOn(branch=name), priority=Priority.LOW)
