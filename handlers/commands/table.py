"""Every command. `/help`, the Teams menu and the docs are made from this table."""

from cards.elements import Json
from cards.help import help_card
from domain.people import COMMANDER
from handlers.commands import conduct, declare, query, reports, risks, silences, workflows
from handlers.commands.command import Command, Request
from handlers.services import Services


async def _help(pawl: Services, request: Request) -> Json:
    wanted = request.word().lstrip("/").casefold()
    chosen = [command for command in COMMANDS if command.name == wanted] or COMMANDS
    return help_card([(command.usage, command.help, command.role, command.example) for command in chosen])


# fmt: off
COMMANDS = [
    Command("incidents", "", "List the open incidents, worst first.",
            "/incidents", reports.incidents, in_menu=True),
    Command("declare", "TITLE [sev] [service]", "Open an incident by hand.",
            "/declare Checkout is down sev1 checkout", declare.declare, in_menu=True),
    Command("status", "[id]", "Show where an incident, or a service's open one, stands.",
            "/status INC-42", reports.status, in_menu=True),
    Command("ack", "[id]", "Acknowledge an incident.",
            "/ack INC-42", conduct.ack, in_menu=True),
    Command("assign", "[id] @person", "Hand an incident to someone.",
            "/assign INC-42 me", conduct.assign, COMMANDER),
    Command("severity", "[id] 0-4", "Change an incident's severity.",
            "/severity INC-42 sev1", conduct.severity, COMMANDER),
    Command("note", "[id] TEXT", "Add a note to an incident.",
            "/note INC-42 restarted the pricing pods", conduct.note, in_menu=True),
    Command("investigate", "[id] [service or hint]", "Investigate again.",
            "/investigate INC-42 service=pricing", conduct.investigate, COMMANDER),
    Command("query", "[id] QUERY [name=value]", "Run an allow-listed query, or list them.",
            "/query latency service=checkout", query.query, COMMANDER),
    Command("timeline", "[id]", "Show what has happened in an incident.",
            "/timeline INC-42", reports.timeline, in_menu=True),
    Command("resolve", "[id] [cause]", "Resolve an incident, or record its cause.",
            "/resolve INC-42 a certificate expired", conduct.resolve, COMMANDER, in_menu=True),
    Command("reopen", "[id] [reason]", "Open a resolved incident again.",
            "/reopen INC-42", conduct.reopen, COMMANDER),
    Command("review", "[id]", "Draft the post-incident review.",
            "/review INC-42", reports.review),
    Command("silence", "SERVICE 2h reason", "Record a service's alerts for a while, and call nobody.",
            "/silence checkout 2h planned migration", silences.silence, COMMANDER, in_menu=True),
    Command("silences", "", "List the silences.",
            "/silences", silences.silences),
    Command("unsilence", "SERVICE", "Lift a silence.",
            "/unsilence checkout", silences.unsilence, COMMANDER),
    Command("stats", "[30d]", "Show response times, accuracy and costs.",
            "/stats 7d", reports.stats),
    Command("approvals", "", "List the pending approvals.",
            "/approvals", workflows.approvals, in_menu=True),
    Command("autonomy", "[workflow]", "Show audit rates, kill switches and auditor agreement.",
            "/autonomy invoice-triage", workflows.autonomy),
    Command("kill", "WORKFLOW reason", "Stop a workflow or pack: nothing of it executes.",
            "/kill invoice-triage paying twice", workflows.kill, COMMANDER, in_menu=True),
    Command("resume", "WORKFLOW", "Turn a kill switch off.",
            "/resume invoice-triage", workflows.resume, COMMANDER),
    Command("demote", "WORKFLOW", "Audit every run of a workflow again.",
            "/demote invoice-triage", workflows.demote, COMMANDER),
    Command("risks", "[role]", "Show the board of open risks, by role.",
            "/risks", risks.risks, in_menu=True),
    Command("help", "[command]", "List the commands, or show an example of one.",
            "/help", _help, in_menu=True),
]
# fmt: on
