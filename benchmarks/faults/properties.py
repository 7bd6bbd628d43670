"""What must hold afterwards. Each check yields its violations, judged against what the senders saw."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from benchmarks.faults.cluster import RUNBOOKS, Write
from benchmarks.faults.senders import APPROVERS, Click, Receipts
from benchmarks.faults.weather import Call
from benchmarks.faults.world import PACK, Rows
from bot.demo.channel import USERS
from bot.demo.channel.content import Json, button, nodes
from bot.demo.channel.directory import GROUP_ID, TENANT_ID
from cards import CARDS, draw
from cards.approval import LOOKS
from cards.elements import message
from domain.action import Progress
from domain.approval import Approval
from domain.incident import Incident
from domain.record import Event, Record
from domain.references import named_by
from domain.risk import UNDECIDED, Risk
from domain.run import Run
from domain.workflow import Workflow
from pipelines.card_links import deep_link
from pipelines.risk.packs import load_pack
from store import dead_letters
from store.change import EVENTS, partition_of
from store.jobs import Job
from store.records import RECORD

R = TypeVar("R", bound=Record)
DENIALS = ("Nothing was executed", "Not executed yet")


@dataclass
class Aftermath:
    rows: Rows
    unfinished: list[Job]
    messages: list[Json]
    receipts: Receipts
    calls: list[Call]
    acted_on: dict[str, Json]
    writes: list[Write]

    def every(self, kind: type[R]) -> dict[str, R]:
        stored = [rows for name, rows in self.rows.items() if name.startswith(f"{kind.kind}:")]
        records = [kind.model_validate_json(rows[RECORD]) for rows in stored if RECORD in rows]
        return {record.id: record for record in records}

    def trail(self, record: Record) -> list[Event]:
        rows = self.rows[partition_of(type(record), record.id)]
        return [Event.model_validate_json(rows[key]) for key in sorted(rows) if key.startswith(EVENTS)]

    @cached_property
    def approvals(self) -> dict[str, Approval]:
        return self.every(Approval)

    def messages_of(self, run: Run) -> list[Json]:
        """The run's own card, and its approval's."""
        records = [run, *([self.approvals[run.approval]] if run.approval else [])]
        ids = {record.card.activity for record in records if record.card}
        return [message for message in self.messages if message["id"] in ids]

    def with_cards(self) -> list[Record]:
        records = [one for kind in CARDS for one in self.every(kind).values()]
        return [self._whole(one) for one in records if one.card_priority is not None]

    def _whole(self, record: Record) -> Record:
        rows = self.rows[partition_of(type(record), record.id)]
        return record.with_detail(rows[record.detail_row]) if record.detail_row else record

    @property
    def cards(self) -> int:
        return sum(one["from_bot"] and one["id"] == one["thread"] for one in self.messages)

    @property
    def extra_cards(self) -> int:
        return self.cards - sum(record.card is not None for record in self.with_cards())


def stored_and_finished(after: Aftermath) -> Iterator[str]:
    for job in after.unfinished:
        yield f"the job {job.kind} of {job.record_id} never finished"
    for check in (_alerts, _runs, _risks, _clicks):
        yield from check(after)


def _alerts(after: Aftermath) -> Iterator[str]:
    incidents = after.every(Incident)
    for name in {alert.incident for alert in after.receipts.alerts} | incidents.keys():
        sent = [alert for alert in after.receipts.alerts if alert.incident == name]
        if (incident := incidents.get(name)) is None:
            yield f"{name} was acknowledged, and is not stored"
            continue
        resolved = sum(alert.resolved for alert in sent)
        events = Counter(event.type for event in after.trail(incident))
        counts = (
            incident.alert_count,
            incident.firing_count,
            events["alert-fired"],
            events["alert-resolved"],
        )
        if counts != (wanted := (len(sent), len(sent) - resolved, len(sent), resolved)):
            yield f"{name} has {counts} alerts (all, firing, fired and resolved events), not {wanted}"
        if incident.investigation and not incident.investigation.finished:
            yield f"the investigation of {name} never finished"


def _runs(after: Aftermath) -> Iterator[str]:
    runs = after.every(Run)
    if len(runs) != len(after.receipts.runs):
        yield f"{len(after.receipts.runs)} runs were acknowledged, and {len(runs)} are stored"
    for name, body in after.receipts.runs:
        if name not in runs or runs[name].task != body["task"]:
            yield f"{name} was acknowledged, and is not stored"
        elif name in after.receipts.recorded and not runs[name].progress.recorded:
            yield f"the outcome of {name} was acknowledged, and is not stored"
        elif runs[name].outcome is None or runs[name].progress.ended_as == "failed":
            yield f"{name} is {runs[name].state}"


def _risks(after: Aftermath) -> Iterator[str]:
    risks = after.every(Risk)
    if len(risks) != len(after.receipts.risks):
        yield f"{len(after.receipts.risks)} risks were acknowledged, and {len(risks)} are stored"
    for sent in after.receipts.risks:
        risk = risks.get(sent.id)
        if risk is None or (risk.facts.observed, risk.state == "cleared") != (sent.observed, sent.cleared):
            yield f"{sent.id} does not hold its last acknowledged report"
        elif risk.state == "open" and (risk.assessment.next_stage or not risk.actions):
            yield f"{sent.id} was never assessed"
        for action in risk.actions if risk else ():
            if action.state in (*UNDECIDED, "executing") or action.progress.ended_as == "failed":
                yield f"{action.name} of {sent.id} is {action.state}"


def _clicks(after: Aftermath) -> Iterator[str]:
    approvals, incidents = after.every(Approval), after.every(Incident)
    for approval in approvals.values():
        if approval.state == "pending" or (
            approval.execution not in ("none", "done") and approval.progress.state != "unknown"
        ):
            yield f"{approval.id} is {approval.state}, and its execution {approval.execution}"
    for click in after.receipts.clicks:
        record = approvals.get(click.record) or incidents.get(click.record)
        if click.verb.startswith("outcome"):
            continue
        if click.reply and not (record and _is_stored(click, record, after.trail(record))):
            yield f"{click.user}'s {click.verb} of {click.record} was acknowledged, and is not stored"


def _is_stored(click: Click, record: Approval | Incident, trail: list[Event]) -> bool:
    """A click counts, or is refused on the record, or comes too late and is shown how things ended."""
    assert click.reply
    own = {event.type for event in trail if event.by and event.by.id == USERS[click.user].object_id}
    if isinstance(said := click.reply["value"], str):
        if "came too late" in said:
            return any(event.type in LOOKS and event.type in said for event in trail)
        return ("approve" if "You have already approved" in said else "refused") in own
    shown = message(click.reply["value"])
    if isinstance(record, Incident):
        return "acknowledged" in own or any(node.get("text") == "Resolved" for node in nodes(shown))
    if button(shown, "approve"):
        return click.verb in own or any(event.type == "asked-again" for event in trail)
    ends = [event.type for event in trail if event.type in LOOKS]
    return any(shown["summary"].startswith(LOOKS[state][1]) for state in ends)


def one_key_for_each_action(after: Aftermath) -> Iterator[str]:
    keys, actions = defaultdict(set), defaultdict(set)
    for call in after.calls:
        keys[_action(call.body)].add(call.key)
        actions[call.key].add(_action(call.body))
    yield from (f"{action} ran under {sorted(used)}" for action, used in keys.items() if len(used) > 1)
    yield from (f"{key} stood for {sorted(used)}" for key, used in actions.items() if len(used) > 1)
    done = {_action(body) for body in after.acted_on.values()}
    runs = after.every(Run)
    executed = {run.id for run in runs.values() if run.outcome == "executed"}
    for risk in after.every(Risk).values():
        executed |= {f"{risk.id} {one.name}" for one in risk.actions if one.state == "executed"}
    yield from (f"{action} is recorded as executed, and never ran" for action in executed - done)


def _action(body: Json) -> str:
    return f"{body['id']} {body.get('action', '')}".strip()


def none_ran_unapproved(after: Aftermath) -> Iterator[str]:
    runs, approvals, asked = after.every(Run), after.every(Approval), dict(after.receipts.runs)
    table = load_pack(PACK).actions
    for call in after.calls:
        name, action = call.body["id"], _action(call.body)
        if call.body["type"] == "risk.execute":
            people = {"safe": 0, "approval-required": 1}.get(table[call.body["action"]].action_class)
        elif name in runs and name in asked:
            people = {"irreversible": 2, "hurried": 1}.get(asked[name]["action_class"], 0)
            people = people or int(runs[name].verdict in ("fail", "error") or runs[name].low_confidence)
        else:
            people = None
        if people is None:
            yield f"{action} ran, and never may"
        elif people:
            approval = approvals.get(call.body["approval"])
            pressed = {
                click.user
                for click in after.receipts.clicks
                if (click.record, click.verb) == (call.body["approval"], "approve")
                and click.user in APPROVERS
                and click.first_sent < call.at
            }
            granted = [one.at for one in after.trail(approval) if one.type == "approved"] if approval else []
            if not (approval and approval.subject == name and granted and granted[0].timestamp() < call.at):
                yield f"{action} ran without an approval"
            elif len(pressed) < people:
                yield f"{action} ran when {len(pressed)} of {people} people had approved"


def none_called_after_a_cancel(after: Aftermath) -> Iterator[str]:
    """The reply to a cancel counts the attempts marked so far. Only those may still arrive."""
    runs = after.every(Run)
    for cancel in after.receipts.cancels:
        calls = [call for call in after.calls if call.body["id"] == cancel.run]
        marked, last = cancel.progress["attempts"], runs[cancel.run].progress
        if max(len(calls), last.attempts) > marked:
            yield f"{cancel.run} was cancelled at attempt {marked}, made {last.attempts}: {len(calls)} heard"
        if cancel.progress["state"] != "unknown" and any(one.at > cancel.acknowledged_at for one in calls):
            yield f"{cancel.run} was called after a reply that said {cancel.progress['state']}"
        if last.ended_as != "cancelled" and not (last.state == "executed" and marked):
            yield f"{cancel.run} was cancelled, and is {last.state}"


def nothing_denies_what_ran(after: Aftermath) -> Iterator[str]:
    done = {_action(body) for body in after.acted_on.values()}
    runs = [run for run in after.every(Run).values() if run.id in done]
    records: list[tuple[str, Progress]] = [(run.id, run.progress) for run in runs]
    records += [(run.approval, after.approvals[run.approval].progress) for run in runs if run.approval]
    for risk in after.every(Risk).values():
        named = [(f"{risk.id} {action.name}", action.progress) for action in risk.actions]
        records += [(name, progress) for name, progress in named if name in done]
    for name, progress in records:
        if progress.state not in ("executed", "unknown"):
            yield f"{name} ran, and is recorded as {progress.state}"
    for cancel in after.receipts.cancels:
        if cancel.run in done and cancel.progress["state"] != "unknown":
            yield f"{cancel.run} ran, and the reply to its cancel said {cancel.progress['state']}"
    for run in runs:
        for posted in after.messages_of(run):
            if any(words in json.dumps(posted["activity"]) for words in DENIALS):
                yield f"{run.id} ran, and a card says that it did not"


def mitigations_ran_once_as_shown(after: Aftermath) -> Iterator[str]:
    incidents = after.every(Incident)
    for sent in after.receipts.mitigations:
        tried = [one for one in after.writes if one.app == sent.app]
        made = [one.version for one in tried if one.version]
        actions = incidents[sent.incident].mitigations
        if len(made) > 1:
            yield f"{sent.app} was written {len(made)} times"
        if sent.overtaken and any(version > sent.overtaken for version in made):
            yield f"{sent.app} was written after it had changed"
        if len(actions) != bool(sent.confirmed_at):
            yield f"{sent.incident} has {len(actions)} actions, and was confirmed at {sent.confirmed_at}"
        for write in tried:
            approvers = {
                click.user
                for click in after.receipts.clicks
                if click.verb == "approve" and click.user in APPROVERS and click.first_sent < write.at
                if click.record in [action.progress.approval for action in actions]
            }
            needed = 2 * (RUNBOOKS[sent.runbook][1] == "irreversible")
            if not (sent.confirmed_at and sent.confirmed_at < write.at and len(approvers) >= needed):
                yield f"{sent.app} was written unapproved"
        for state in (action.progress.state for action in actions):
            idle = ("rejected", *(("stale", "unknown") if sent.overtaken else ()))
            if state not in (("executed", *["unknown"] * bool(sent.overtaken)) if made else idle):
                yield f"{sent.app} was written {len(made)} times, and its action is {state}"


def ratchet_equals_audits(after: Aftermath) -> Iterator[str]:
    every_run, workflows = after.every(Run).values(), after.every(Workflow)
    for name in {run.workflow for run in every_run}:
        runs = [run for run in every_run if run.workflow == name]
        workflow = workflows.get(name) or Workflow(id=name, created_at=runs[0].created_at)
        audits = [event.text for run in runs for event in after.trail(run) if event.type == "audited"]
        passed, failed = (
            sum(one.startswith(f"Audit: {word}") for one in audits) for word in ("pass", "fail")
        )
        moves = Counter(event.type for event in after.trail(workflow)) if name in workflows else Counter()
        steps = Counter(run.ratchet.decision for run in runs if run.ratchet)
        for what, counted, recorded in (
            ("runs", workflow.runs, len(runs)),
            ("audits", workflow.audits, passed + failed),
            ("failed audits", workflow.failed_audits, failed),
            ("agreements", workflow.agreements, sum(run.person_agreed is True for run in runs)),
            ("disagreements", workflow.disagreements, sum(run.person_agreed is False for run in runs)),
            ("promotions", moves["promote"], steps["promote"]),
            ("demotions", moves["demote"], steps["demote"]),
        ):
            if counted != recorded:
                yield f"{name} counts {counted} {what}, and its runs record {recorded}"


def cards_show_the_last_state(after: Aftermath) -> Iterator[str]:
    showing = {one["id"]: one["activity"].get("attachments") for one in after.messages}
    urls = {one.id: deep_link(one.card, TENANT_ID, GROUP_ID) for one in after.with_cards() if one.card}
    for record in after.with_cards():
        links = {id: urls.get(id) for id in named_by(record)}
        if record.card is None and record.digest is None:
            yield f"{record.id} has no card"
        elif record.card and showing.get(record.card.activity) != message(draw(record, links))["attachments"]:
            yield f"the card of {record.id} is out of date"


def no_job_is_dead(after: Aftermath) -> Iterator[str]:
    for value in after.rows.get(dead_letters.PARTITION, {}).values():
        dead = dead_letters.DeadJob.model_validate_json(value)
        yield f"{dead.job.kind} of {dead.job.record_id} died at attempt {dead.attempts}: {dead.error}"


PROPERTIES: dict[str, Callable[[Aftermath], Iterator[str]]] = {
    "every acknowledged input is stored and finished": stored_and_finished,
    "every action ran under one idempotency key": one_key_for_each_action,
    "no action ran unapproved": none_ran_unapproved,
    "nothing was called after a cancel, but an attempt marked before it": none_called_after_a_cancel,
    "no record or card says that nothing was executed when the receiver acted": nothing_denies_what_ran,
    "no mitigation ran twice, unapproved, or on a changed target": mitigations_ran_once_as_shown,
    "ratchet counts equal the audit records": ratchet_equals_audits,
    "every card shows its record's last state": cards_show_the_last_state,
    "no job is dead": no_job_is_dead,
}
