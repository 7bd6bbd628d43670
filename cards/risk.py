"""The risk card: what is wrong, what to do, and what became of each action."""

from cards.action import outcome_buttons, state_word
from cards.elements import (
    Json,
    Part,
    When,
    aside,
    banner,
    bold,
    box,
    buttons,
    card,
    execute,
    fact,
    fitted,
    folded,
    heading,
    line,
    mentions,
    unfold,
)
from domain.action_words import WORDS, detail, shown_state
from domain.base import shorten
from domain.detection import level_rank
from domain.redaction import redact_secrets
from domain.risk import ASSESSING, STAGES, UNDECIDED, Risk, RiskAction

COLOURS = {"critical": "Attention", "high": "Attention"}
WHOLE = 100_000
ORDER = [*WORDS, "blocked"]


def risk_card(risk: Risk) -> Json:
    return fitted(lambda room: _draw(risk, room), (600, 200, 60, 20))


def recommendation_card(risk: Risk) -> Json:
    """For the console, which has room for every action, and shows the facts and stages apart."""
    actions = [_action(risk, action, WHOLE) for action in _in_order(risk)]
    return card(
        [_progress(risk), *_recommendation(risk, WHOLE), heading("Actions") if actions else None, *actions]
    )


def _in_order(risk: Risk) -> list[RiskAction]:
    return sorted(risk.actions, key=lambda action: ORDER.index(_state(action)))


def summary_of_actions(risk: Risk) -> str:
    words = [WORDS.get(state, state).lower() for state in sorted(map(_state, risk.actions), key=ORDER.index)]
    counts = ", ".join(f"{words.count(word)} {word}" for word in dict.fromkeys(words))
    return counts or (
        "being assessed" if risk.state == "open" and risk.assessment.next_stage else "no actions"
    )


def _draw(risk: Risk, room: int) -> Json:
    is_open, level = risk.state == "open", risk.facts.level
    style = "attention" if level_rank(level) <= level_rank("high") else "warning"
    what = f"{risk.label} · {redact_secrets(risk.work_item)}"
    mentioned = risk.audience if is_open else []
    actions = _in_order(risk)
    most = max(room // 15, 8)
    return card(
        [
            banner(
                style if is_open else "good",
                f"{level.upper() if is_open else 'Cleared'} · {what}",
                *_status(risk),
            ),
            line(None if is_open else f"Was {level}: ", shorten(risk.facts.observed, room * 4)),
            _progress(risk),
            *_recommendation(risk, room),
            heading("Actions") if actions else None,
            *(_action(risk, action, room) for action in actions[:most]),
            aside(f"and {len(actions) - most} more") if len(actions) > most else None,
            mentions(mentioned, "For: "),
            buttons(unfold("Facts and history", "facts"), unfold("Stages", "stages")),
            folded("facts", *_facts(risk, room)),
            folded("stages", *_stages(risk, actions[:most], room)),
        ],
        mentioned,
    )


def _status(risk: Risk) -> list[Part]:
    lead = f"{risk.id} · {risk.role_label} · "
    if risk.state == "cleared":
        return [lead, "cleared", When("", risk.cleared_at)]
    return [lead, bold("Open"), f": {summary_of_actions(risk)}"]


def _progress(risk: Risk) -> Json | None:
    assessment = risk.assessment
    if risk.state != "open" or assessment.next_stage is None:
        return None
    stage = STAGES[assessment.next_stage]
    if assessment.error:
        return line(bold("Assessment failed", color="Attention"), f" at “{stage}”: {assessment.error}.")
    lead = "The facts changed. " if assessment.round > 1 else ""
    again = f" (try {assessment.failures + 1})" if assessment.failures else ""
    number = ASSESSING.index(assessment.next_stage) + 1
    return line(f"{lead}Stage {number} of {len(STAGES)}: {stage}{again}…", italic=True)


def _recommendation(risk: Risk, room: int) -> list[Json | None]:
    assessment, advice = risk.assessment, risk.assessment.recommendation
    # A model's words are not shown until its drivers have been checked.
    if advice is None or not assessment.has_run("drivers"):
        return []
    is_open = risk.state == "open"
    source = f"By the model {advice.model}." if advice.model else f"From the playbook. {advice.why_playbook}"
    doubt = is_open and assessment.still_live is False
    return [
        heading("Recommendation" if is_open else "What was recommended"),
        line(shorten(advice.summary, max(room, 200)), spacing="None"),
        *(line(f"• {shorten(one.text, room)} [{one.fact}]", spacing="None") for one in advice.drivers),
        aside(source, spacing="None"),
        line(
            bold("The model doubts that this is still live: "),
            f"{shorten(assessment.liveness_reason, room)} This is advice and stops nothing.",
        )
        if doubt
        else None,
    ]


def _state(action: RiskAction) -> str:
    return "blocked" if action.state == "blocked" else shown_state(action.progress)


def _action(risk: Risk, action: RiskAction, room: int) -> Json | None:
    word = bold("Blocked", color="Attention") if action.state == "blocked" else state_word(action.progress)
    again = risk.is_at(action.round) and action.may_be_asked_again
    return box(
        line(word, " · ", bold(action.name), spacing="None"),
        line(shorten(action.description, room), spacing="None"),
        _standing(risk, action, room),
        outcome_buttons(action.progress, risk.id, action.name),
        buttons(execute("Ask again", "ask-again", risk.id, action=action.name)) if again else None,
        _rating(risk, action) if action.state == "executed" else None,
        separator=True,
    )


def _standing(risk: Risk, action: RiskAction, room: int) -> Json | None:
    who, said = action.approver.label if action.approver else "", detail(action.progress, max(room, 200))
    match _state(action):
        case "waiting":
            deadline = When("By", risk.assessment.deadline)
            return line(
                bold(who), f" decides on card {action.approval}. {said}".rstrip(), deadline, spacing="None"
            )
        case "blocked":
            said = action.why or "The pack's table never lets Pawl do this."
        case "proposed":
            said = f"{who} will be asked. {said}"
        case "executed":
            basis = f"Approved on {action.approval}" if action.approval else "Safe, so it ran at once"
            said = f"{basis}. {said}"
    return aside(said.strip(), spacing="None")


def _rating(risk: Risk, action: RiskAction) -> Json | None:
    said = [one.helped for one in action.feedback]

    def button(title: str, verb: str, count: int) -> Json:
        return execute(f"{title} ({count})" if count else title, verb, risk.id, action=action.name)

    return buttons(
        button("It helped", "action-helped", said.count(True)),
        button("It did not", "action-did-not-help", said.count(False)),
        button("Withdraw my answer", "action-unrated", 0) if said else None,
    )


def _facts(risk: Risk, room: int) -> list[Json | None]:
    assessment = risk.assessment
    evidence = list(assessment.evidence.items())[: max(room // 5, 10)]
    other_level = assessment.model_level if assessment.model_level != risk.facts.level else None
    return [
        heading("Facts and history"),
        *(fact(name, shorten(text, room)) for name, text in evidence),
        line(When("Reported", risk.reported_at), spacing="None"),
        fact("Detector's note on approval", risk.facts.approval_requirement),
        fact("The model would call it", other_level),
        fact("Correlation id", redact_secrets(risk.facts.correlation_id or "")),
    ]


def stage_notes(risk: Risk) -> dict[str, str]:
    """What each stage found, or that it has not run."""
    notes = {stage.name: stage.note for stage in risk.assessment.stages} | _last_stages(risk)
    running = risk.assessment.next_stage if risk.state == "open" and not risk.assessment.error else None
    return {name: notes.get(name, "running…" if name == running else "not run") for name in STAGES}


def _stages(risk: Risk, actions: list[RiskAction], room: int) -> list[Json | None]:
    explained = [action for action in actions if action.explanation]
    return [
        heading("Stages"),
        *(
            fact(f"{number}. {STAGES[name]}", shorten(note, 200))
            for number, (name, note) in enumerate(stage_notes(risk).items(), 1)
        ),
        heading("The model on the table's routing") if explained else None,
        *(
            fact(f"{one.name} ({one.action_class})", shorten(one.explanation or "", room))
            for one in explained
        ),
    ]


def _last_stages(risk: Risk) -> dict[str, str]:
    """These run for each action, so their notes are counts."""
    if not risk.actions:
        return {}
    states = [action.state for action in risk.actions]
    asked = [action for action in risk.actions if action.approval]
    passed = sum(state in ("executing", "retrying", "executed", "failed") for state in states)
    return {
        "approvals": f"{len(asked)} asked, {states.count('waiting')} waiting",
        "gate": f"{passed} passed, {states.count('stale')} stale",
        "execute": f"{states.count('executed')} executed, {sum(one in UNDECIDED for one in states)} to come",
    }
