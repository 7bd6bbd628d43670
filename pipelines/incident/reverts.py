"""Opens a revert of the commits that a verified hypothesis blames. It never merges."""

from clients.git import GitError, RevertConflict, Reverter
from domain.errors import Refused
from domain.incident import Incident, Revert, RevertState
from domain.people import Person, Roles
from domain.record import Priority
from store.change import Change
from store.jobs import GiveUp, Job, JobHandler, JobKind
from store.records import Records

REVERT = JobKind("incident.revert", "calls", attempts=8)


class Reverts:
    def __init__(self, records: Records, roles: Roles, role: str, reverter: Reverter) -> None:
        self._records = records
        self._roles = roles
        self._role = role
        self._reverter = reverter
        self.jobs = [JobHandler(REVERT, self._open, self._give_up)]

    async def request(self, incident_id: str, by: Person, number: int, rank: int) -> Incident:
        """The commits come from the record. A repeat changes nothing, unless the last try failed."""

        async def apply(change: Change[Incident]) -> str | None:
            incident = change.record
            if not self._roles.holds(by, self._role):
                incident.refused += 1
                change.event("refused", f"Tried to create a revert without the {self._role} role.", by)
                return f"A revert needs the {self._role} role. The attempt was recorded."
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
            incident.reverts[branch] = Revert(
                service=hypothesis.blame.service, shas=shas, by=by, investigation=number, hypothesis=rank
            )
            change.event("revert-requested", f"Asked to revert {', '.join(sha[:7] for sha in shas)}.", by)
            change.job(REVERT, priority=Priority.HIGH, branch=branch)
            return None

        incident, refusal = await self._records.update(Incident, incident_id, apply)
        if refusal:
            raise Refused(refusal)
        return incident

    async def _open(self, job: Job) -> None:
        incident, branch = await self._records.require(Incident, job.record_id), job.args["branch"]
        revert = incident.reverts[branch]
        if revert.state in ("opened", "conflict"):
            return
        title = f"Revert {', '.join(sha[:7] for sha in revert.shas)} for {incident.id}"
        body = f"{revert.by.name} asked for this revert from {incident.id} in Teams. Pawl never merges."
        try:
            reverted = await self._reverter.revert(revert.service, revert.shas, branch, title, body)
        except RevertConflict as conflict:
            await self._end(
                job, "conflict", f"The revert conflicts, so no pull request was opened. {conflict}"
            )
        except GitError as error:
            raise error if error.transient else GiveUp(str(error)) from None
        else:
            made = "Revert pull request opened from" if reverted.url else "Revert made on"
            await self._end(
                job, "opened", f"{made} branch {reverted.branch}. Nothing was merged.", reverted.url
            )

    async def _give_up(self, job: Job, error: str) -> None:
        await self._end(job, "failed", f"The revert failed: {error}")

    async def _end(self, job: Job, state: RevertState, text: str, url: str | None = None) -> None:
        def apply(change: Change[Incident]) -> None:
            revert = change.record.reverts[job.args["branch"]]
            if revert.state not in ("opened", state):
                revert.state, revert.outcome, revert.url = state, text, url
                change.event(f"revert-{state}", text, url=url)
                change.announce(text, [revert.by])

        await self._records.update(Incident, job.record_id, apply)
