"""Every command. `/help`, the Teams menu and the docs are made from this table."""

from cards.elements import Json
from cards.help import help_card
from domain.people import COMMANDER
from handlers.commands import (
    ask,
    conduct,
    declare,
    inbox,
    listing,
    mitigating,
    query,
    reports,
    risks,
    sentences,
    silences,
    switches,
    workflows,
)
from handlers.commands.command import Command, Request
from handlers.services import Services


async def _help(pawl: Services, request: Request) -> Json:
    wanted = request.peek().lstrip("/").casefold()
    if chosen := [command for command in COMMANDS if command.name == wanted]:
        request.word()
    return help_card([(one.usage, one.help, one.role, one.example) for one in chosen or COMMANDS])


# fmt: off
COMMANDS = [
    Command("incidents", "[resolved] [sev] [service]", "List incidents: the open ones, worst first.",
            "/incidents", listing.incidents, in_menu=True, slashless=None),
    Command("declare", "TITLE [sev] [service]", "Open an incident by hand.",
            "/declare Checkout is down sev1 checkout", declare.declare, in_menu=True,
            slashless=sentences.TITLE),
    Command("status", "[id]", "Show an incident, approval, run or risk, or a service's open incident.",
            "/status INC-42", reports.status, in_menu=True, slashless=None),
    Command("ack", "[id]", "Acknowledge an incident.",
            "/ack INC-42", conduct.ack, in_menu=True, slashless=sentences.ACKNOWLEDGEMENT),
    Command("assign", "[id] @person", "Hand an incident to someone.",
            "/assign INC-42 me", conduct.assign, COMMANDER, slashless=sentences.PERSON),
    Command("severity", "[id] 0-4", "Change an incident's severity.",
            "/severity INC-42 sev1", conduct.severity, COMMANDER, slashless=sentences.SEVERITY),
    Command("note", "[id] TEXT", "Add a note to an incident.",
            "/note INC-42 restarted the pricing pods", conduct.note, in_menu=True,
            slashless=sentences.NOTE, free_text=True),
    Command("investigate", "[id] [service or hint]", "Investigate again.",
            "/investigate INC-42 service=pricing", conduct.investigate, COMMANDER,
            slashless=sentences.ID_AND_HINT, free_text=True),
    Command("query", "[id] QUERY [name=value]", "Run an allow-listed query, or list them.",
            "/query latency service=checkout", query.query, COMMANDER, slashless=None),
    Command("ask", "[id] QUESTION", "Answer from the telemetry. In an incident's thread, just ask.",
            "/ask INC-42 is it still failing?", ask.ask, slashless=None, free_text=True),
    Command("run", "[id] [RUNBOOK] [service] [name=value]",
            "Show what runbooks would change, to confirm one. Needs a role that may start them.",
            "/run INC-42 scale checkout replicas=6", mitigating.run, slashless=None),
    Command("did", "[id] TEXT", "Record what you did by hand, and have Pawl check whether it helped.",
            "/did INC-42 failed over the database", mitigating.did, slashless=sentences.NEVER,
            free_text=True),
    Command("timeline", "[id]", "Show what has happened in an incident.",
            "/timeline INC-42", reports.timeline, in_menu=True, slashless=None),
    Command("resolve", "[id] [cause]", "Resolve an incident, or record its cause.",
            "/resolve INC-42 a certificate expired", conduct.resolve, COMMANDER, in_menu=True,
            slashless=sentences.ID_AND_REASON, free_text=True),
    Command("reopen", "[id] [reason]", "Open a resolved incident again.",
            "/reopen INC-42", conduct.reopen, COMMANDER, slashless=sentences.ID_AND_REASON, free_text=True),
    Command("merge", "[id] into ID", "Close an incident, and move its alerts to another.",
            "/merge INC-43 into INC-42", conduct.merge, COMMANDER),
    Command("review", "[id]", "Draft the post-incident review.",
            "/review INC-42", reports.review, slashless=None),
    Command("silence", "[SERVICE] [env=NAME] [rule=NAME] 2h reason",
            "Record these alerts for a while, and call nobody.",
            "/silence checkout 2h planned migration", silences.silence, COMMANDER, in_menu=True,
            slashless=sentences.NAME_AND_LENGTH),
    Command("silences", "", "List the silences.",
            "/silences", silences.silences, slashless=None),
    Command("unsilence", "[SERVICE] [env=NAME] [rule=NAME]", "Lift a silence.",
            "/unsilence checkout", silences.unsilence, COMMANDER, slashless=sentences.NAME_AND_REASON),
    Command("stats", "[30d]", "Show response times, accuracy and costs.",
            "/stats 7d", reports.stats, slashless=None),
    Command("approvals", "[all] [page N] [ID]", "List what you can decide, nearest deadline first.",
            "/approvals all page 2", inbox.approvals, in_menu=True, slashless=None),
    Command("autonomy", "[workflow]", "Show what workflows and runbooks have earned, and their switches.",
            "/autonomy invoice-triage", workflows.autonomy, slashless=None),
    Command("cancel", "APR-n reason", "End a pending or held action. It takes a RUN, RSK or INC id too.",
            "/cancel APR-7 a duplicate", switches.cancel, COMMANDER, slashless=sentences.NAME_AND_REASON),
    Command("kill", "WORKFLOW reason", "Stop a workflow, pack or runbook, or `all`, and list what is held.",
            "/kill invoice-triage paying twice", switches.kill, COMMANDER, in_menu=True,
            slashless=sentences.NAME_AND_REASON),
    Command("resume", "WORKFLOW", "Turn a kill switch off.",
            "/resume invoice-triage", switches.resume, COMMANDER, slashless=sentences.NAME_AND_REASON),
    Command("demote", "WORKFLOW", "Audit every run of a workflow again, or have a runbook ask first.",
            "/demote invoice-triage", workflows.demote, COMMANDER, slashless=sentences.NAME_AND_REASON),
    Command("risks", "[role]", "Show the board of open risks, by role.",
            "/risks", risks.risks, in_menu=True, slashless=None),
    Command("help", "[command]", "List the commands, or show an example of one.",
            "/help", _help, in_menu=True, slashless=None),
]
# fmt: on
