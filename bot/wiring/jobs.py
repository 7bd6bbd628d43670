"""Every kind of job, with what runs it and what is told if it is given up."""

from functools import partial

from bot import calls, publisher
from bot.wiring.delivery import Delivery
from domain.approval import Approval
from domain.incident import Incident
from handlers.commands import ask, mitigating, query
from handlers.services import Services
from handlers.teams.outbox import ANSWER
from pipelines import notices
from pipelines.actions.executor import Executor, W
from pipelines.actions.owner import REPORT
from pipelines.alerts import heartbeats, kept
from pipelines.approvals import voting
from pipelines.audit import executing, unaudited
from pipelines.audit.late import LateAuditing
from pipelines.channels import LOOK_UP_NAMES
from pipelines.incident import (
    attention,
    deployment_reports,
    merging,
    passes,
    related,
    reverts,
    silences,
    similar,
    updates,
    webhooks,
)
from pipelines.incident.intake import FORGET_END
from pipelines.mitigation import work as mitigation
from pipelines.on_call import pages, rotas
from pipelines.on_call.entra_groups import READ_GROUP
from pipelines.on_call.pager_alerts import SEND_EVENT
from pipelines.retention import SWEEP, Retention
from pipelines.risk import rows, work
from pipelines.risk.export import drop_row
from pipelines.risk.intake import FOLLOW
from pipelines.switches import TURNED
from store.change import CARD, INDEX, REPLY
from store.jobs import JobHandler, JobKind
from store.search import CATCH_UP


def job_handlers(
    pawl: Services, delivery: Delivery, executor: Executor, retention: Retention
) -> list[JobHandler]:
    records, approvals, reception = pawl.records, pawl.approvals, pawl.reception
    incidents, runs, risks = pawl.incidents, pawl.runs, pawl.risks
    mitigations, acting = pawl.mitigations, pawl.mitigations.acting
    on_call, personal = pawl.on_call, delivery.personal
    next_step = {Incident.kind: incidents.attention.wake, Approval.kind: approvals.next_step}
    late = LateAuditing(records, runs.autonomy)

    def unattended(kind: JobKind[W], owner: str) -> JobHandler:
        return JobHandler(
            kind, partial(executor.unattended, kind, owner), partial(executor.give_up, kind, owner)
        )

    return [
        # Teams
        JobHandler(CARD, delivery.publisher.publish, delivery.publisher.release),
        JobHandler(publisher.RECHECK, delivery.publisher.recheck),
        JobHandler(publisher.RELINK, delivery.publisher.relink),
        JobHandler(REPLY, delivery.replies.reply, delivery.replies.note_failure),
        JobHandler(ANSWER, delivery.replies.answer),
        JobHandler(calls.FALLBACK, delivery.calls.fall_back),
        JobHandler(LOOK_UP_NAMES, delivery.names.look_up),
        JobHandler(notices.NOTICE, partial(notices.create_notice, records)),
        JobHandler(query.QUERY, partial(query.run_query, pawl), partial(query.report_failure, pawl)),
        JobHandler(ask.QUESTION, partial(ask.answer_question, pawl), partial(ask.report_failure, pawl)),
        # Alerts
        JobHandler(heartbeats.CHECK, reception.heartbeats.check),
        JobHandler(heartbeats.TELL, reception.heartbeats.tell),
        JobHandler(kept.RETRY, reception.kept.retry, reception.kept.give_up),
        JobHandler(FORGET_END, incidents.intake.forget_end),
        # Incidents
        JobHandler(attention.WAKE, incidents.attention.wake),
        JobHandler(attention.NUDGE, incidents.attention.wake),
        JobHandler(silences.SILENCE_CHANGED, incidents.follow_silence),
        JobHandler(merging.MERGE, incidents.merging.move_all),
        JobHandler(passes.INVESTIGATE, incidents.passes.run, incidents.passes.give_up),
        JobHandler(passes.RECHECK, incidents.passes.recheck),
        JobHandler(related.RELATE, partial(related.relate, records, pawl.access)),
        JobHandler(similar.REMEMBER, incidents.precedents.remember),
        JobHandler(deployment_reports.EXPIRE, incidents.deployments.expire),
        JobHandler(updates.REMIND_OF_UPDATE, on_call.updates.remind),
        JobHandler(webhooks.TELL, on_call.webhooks.tell),
        # On call
        JobHandler(pages.NEXT_STEP, lambda job: next_step[job.record_kind](job)),
        JobHandler(pages.SEND_PAGE, personal.send_page, personal.page_failed),
        JobHandler(pages.REDRAW_PAGE, personal.redraw_page),
        JobHandler(SEND_EVENT, on_call.pagerduty.send, on_call.pagerduty.give_up),
        JobHandler(rotas.CHECK_ROTA, on_call.rotas.check),
        JobHandler(rotas.HAND_OVER, personal.hand_over, personal.hand_over_failed),
        JobHandler(READ_GROUP, on_call.groups.read),
        # Mitigations
        JobHandler(mitigation.OFFER, mitigations.offering.refresh),
        JobHandler(mitigating.SHOW, partial(mitigating.show, pawl), partial(mitigating.report_failure, pawl)),
        JobHandler(mitigation.START, acting.start, acting.give_up),
        JobHandler(mitigation.ANNOUNCED, acting.announced),
        JobHandler(mitigation.DUE, acting.due, acting.give_up),
        JobHandler(mitigation.WATCH, mitigations.watching.watch, mitigations.watching.give_up),
        JobHandler(mitigation.LEARN, mitigations.autonomy.learn),
        JobHandler(reverts.AWAIT_DEPLOYMENT, mitigations.deployed_reverts.look),
        # Approvals
        JobHandler(voting.REMIND, approvals.former_step),
        JobHandler(voting.ESCALATE, approvals.former_step),
        JobHandler(voting.EXPIRE, approvals.expire),
        JobHandler(TURNED, approvals.show_switches),
        # Actions
        JobHandler(voting.CARRY_OUT, executor.carry_out, executor.give_up_approved),
        JobHandler(voting.CONCLUDE, executor.conclude),
        JobHandler(REPORT, pawl.oversight.pass_on),
        unattended(executing.EXECUTE, runs.actions.label),
        unattended(work.EXECUTE, risks.actions.label),
        unattended(reverts.REVERT, incidents.reverts.label),
        unattended(mitigation.EXECUTE, mitigations.actions.label),
        # Runs
        JobHandler(executing.DECIDE, runs.decide, runs.give_up),
        JobHandler(executing.FOLLOW_UP, runs.follow_up),
        JobHandler(unaudited.LATE_AUDIT, late.audit_some, late.give_up),
        # Risks
        JobHandler(FOLLOW, risks.intake.follow_later),
        JobHandler(work.ASSESS, risks.assessing.assess, risks.assessing.give_up),
        JobHandler(work.ASK, risks.acting.ask),
        JobHandler(work.ASK_AGAIN, risks.acting.ask_later),
        JobHandler(work.WITHDRAW, risks.acting.withdraw),
        JobHandler(work.REMEMBER, risks.histories.remember),
        JobHandler(rows.EXPORT, risks.export.send if risks.export else drop_row),
        # The store
        JobHandler(INDEX, pawl.index.refresh),
        JobHandler(CATCH_UP, pawl.index.search.catch_up),
        JobHandler(SWEEP, retention.sweep),
    ]
