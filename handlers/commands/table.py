"""Every command. `/help`, the Teams menu and the docs are made from this table."""

from cards.elements import Json
from cards.help import Help, help_card, tasks_card
from domain.people import COMMANDER
from handlers.commands import (
    ask,
    conduct,
    declare,
    follow_ups,
    inbox,
    listing,
    mitigating,
    on_call,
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
        return help_card(list(map(_helping, chosen)))
    return tasks_card({task: list(map(_helping, commands)) for task, commands in TASKS.items()})


def _helping(command: Command) -> Help:
    routed = ", unless the route calls you" if command.by_route else ""
    who = f"Needs the {command.role} role{routed}." if command.role else None
    return Help(command.usage, command.help, who, command.example)


# fmt: off
TASKS = {
    "See what is going on": [
        Command("incidents", "[resolved] [sev] [age] [words]",
                "List incidents: the open ones, worst first, or those that fit.",
                "/incidents resolved checkout 7d", listing.incidents, in_menu=True, slashless=None),
        Command("status", "[id]", "Show an incident, approval, run or risk, or a service's open incident.",
                "/status INC-42", reports.status, in_menu=True, slashless=None),
        Command("timeline", "[id]", "Show what has happened in an incident.",
                "/timeline INC-42", reports.timeline, slashless=None),
        Command("stats", "[30d]", "Show response times, pages, accuracy and costs.",
                "/stats 7d", reports.stats, slashless=None),
        Command("help", "[command]", "List the commands, or show an example of one.",
                "/help", _help, in_menu=True, slashless=None),
    ],
    "Run an incident": [
        Command("declare", "TITLE [sev] [service]", "Open an incident by hand.",
                "/declare Checkout is down sev1 checkout", declare.declare, in_menu=True,
                slashless=sentences.TITLE),
        Command("ack", "[id]", "Acknowledge an incident.",
                "/ack INC-42", conduct.ack, in_menu=True, slashless=sentences.ACKNOWLEDGEMENT),
        Command("assign", "[id] @person", "Hand an incident to someone.",
                "/assign INC-42 me", conduct.assign, COMMANDER, slashless=sentences.PERSON, by_route=True),
        Command("severity", "[id] 0-4", "Change an incident's severity.",
                "/severity INC-42 sev1", conduct.severity, COMMANDER, slashless=sentences.SEVERITY,
                by_route=True),
        Command("merge", "[id] into ID", "Close an incident, and move its alerts to another.",
                "/merge INC-43 into INC-42", conduct.merge, COMMANDER, by_route=True),
        Command("resolve", "[id] [cause]", "Resolve an incident, or record its cause.",
                "/resolve INC-42 a certificate expired", conduct.resolve, COMMANDER, in_menu=True,
                slashless=sentences.ID_AND_REASON, free_text=True, by_route=True),
        Command("reopen", "[id] [reason]", "Open a resolved incident again.",
                "/reopen INC-42", conduct.reopen, COMMANDER, slashless=sentences.ID_AND_REASON,
                free_text=True, by_route=True),
    ],
    "Find the cause and fix it": [
        Command("ask", "[id] QUESTION", "Answer from the telemetry. In an incident's thread, just ask.",
                "/ask INC-42 is it still failing?", ask.ask, slashless=None, free_text=True),
        Command("query", "[id] QUERY [name=value]", "Run an allow-listed query, or list them.",
                "/query latency service=checkout", query.query, COMMANDER, slashless=None, by_route=True),
        Command("investigate", "[id] [service or hint]", "Investigate again.",
                "/investigate INC-42 service=pricing", conduct.investigate, COMMANDER,
                slashless=sentences.ID_AND_HINT, free_text=True, by_route=True),
        Command("run", "[id] [RUNBOOK] [service] [name=value]",
                "Show what runbooks would change, to confirm one. Needs a role that may start them.",
                "/run INC-42 scale checkout replicas=6", mitigating.run, slashless=None),
        Command("did", "[id] TEXT", "Record what you did by hand, and have Pawl check whether it helped.",
                "/did INC-42 failed over the database", mitigating.did, slashless=sentences.NEVER,
                free_text=True),
    ],
    "Be on call": [
        Command("oncall", "[team]", "Show who is on call now, and who is next.",
                "/oncall payments", on_call.oncall, in_menu=True, slashless=None),
        Command("cover", "@person 2h [team]",
                "Put someone on call from now, or `end` that. For the rotation's people and commanders.",
                "/cover me 2h", on_call.cover, slashless=sentences.COVER),
        Command("page", "[id] TEAM [reason]", "Pull another team into an incident.",
                "/page INC-42 database", on_call.page, COMMANDER, slashless=sentences.TEAM, free_text=True,
                by_route=True),
        Command("silence", "[SERVICE] [env=NAME] [rule=NAME] 2h reason",
                "Record these alerts for a while, and call nobody.",
                "/silence checkout 2h planned migration", silences.silence, COMMANDER, in_menu=True,
                slashless=sentences.NAME_AND_LENGTH, by_route=True),
        Command("silences", "", "List the silences.",
                "/silences", silences.silences, slashless=None),
        Command("unsilence", "[SERVICE] [env=NAME] [rule=NAME]", "Lift a silence.",
                "/unsilence checkout", silences.unsilence, COMMANDER, slashless=sentences.NAME_AND_REASON,
                by_route=True),
    ],
    "Tell others and follow up": [
        Command("note", "[id] TEXT", "Add a note to an incident.",
                "/note INC-42 restarted the pricing pods", conduct.note, in_menu=True,
                slashless=sentences.NOTE, free_text=True),
        Command("update", "[id] TEXT", "Post a status to the stakeholders' channel.",
                "/update INC-42 Checkout works again, but slowly", conduct.update, COMMANDER,
                slashless=sentences.NEVER, free_text=True, by_route=True),
        Command("todo", "[id] @person TEXT", "Add a follow-up. It outlives the incident.",
                "/todo INC-42 me alert on the pool's size", follow_ups.todo, slashless=sentences.FOLLOW_UP,
                free_text=True),
        Command("todos", "[id] [@person]", "List the open follow-ups, or an incident's.",
                "/todos mine", follow_ups.todos, slashless=None),
        Command("done", "TODO-n", "Close a follow-up.",
                "/done TODO-7", follow_ups.done, slashless=sentences.FOLLOW_UP_IDS),
        Command("review", "[id]", "Draft the post-incident review.",
                "/review INC-42", reports.review, slashless=None),
    ],
    "Oversee agents and risks": [
        Command("approvals", "[all] [page N] [ID]", "List what you can decide, nearest deadline first.",
                "/approvals all page 2", inbox.approvals, in_menu=True, slashless=None),
        Command("risks", "[role]", "Show the board of open risks, by role.",
                "/risks", risks.risks, in_menu=True, slashless=None),
        Command("autonomy", "[workflow]", "Show what workflows and runbooks have earned, and their switches.",
                "/autonomy invoice-triage", workflows.autonomy, slashless=None),
        Command("cancel", "APR-n reason", "End a pending or held action. It takes a RUN, RSK or INC id too.",
                "/cancel APR-7 a duplicate", switches.cancel, COMMANDER, slashless=sentences.NAME_AND_REASON,
                by_route=True),
        Command("kill", "WORKFLOW reason",
                "Stop a workflow, pack or runbook, or `all`, and list what is held.",
                "/kill invoice-triage paying twice", switches.kill, COMMANDER, in_menu=True,
                slashless=sentences.NAME_AND_REASON, stops=True),
        Command("resume", "WORKFLOW", "Turn a kill switch off.",
                "/resume invoice-triage", switches.resume, COMMANDER, slashless=sentences.NAME_AND_REASON),
        Command("demote", "WORKFLOW", "Audit every run of a workflow again, or have a runbook ask first.",
                "/demote invoice-triage", workflows.demote, COMMANDER, slashless=sentences.NAME_AND_REASON,
                stops=True),
    ],
}
# fmt: on
COMMANDS = [command for commands in TASKS.values() for command in commands]
