"""The answer to a question in an incident's thread."""

from cards.chart import chart_section, deployment_lines, period_words
from cards.elements import Json, aside, bold, buttons, card, fitted, folded, line, unfold
from cards.query import query_section
from domain.answer import Answer
from domain.base import shorten
from domain.investigation import RULES


def answer_card(answer: Answer) -> Json:
    return fitted(lambda rows: _draw(answer, rows), (3, 1, 0))


def _draw(answer: Answer, rows: int) -> Json:
    lead, *rest = (
        [answer.opinion, *answer.sentences] if answer.opinion else answer.sentences or ["No answer."]
    )
    by = "their descriptions (no model)" if answer.analyst == RULES else f"model {answer.analyst}"
    names = ", ".join(run.query for run in answer.runs)
    return card(
        [
            line(bold(shorten(lead, 600))),
            aside(bold("The model quotes: "), answer.quote) if answer.quote else None,
            *(line(shorten(sentence, 600)) for sentence in rest),
            *deployment_lines(answer.deployments),
            chart_section(answer.chart),
            *(line(bold("Note: "), shorten(note, 300), size="Small") for note in answer.notes[:4]),
            aside(f"Ran {names}, picked by {by}. “Now” is {period_words(*answer.period)}.")
            if names
            else None,
            buttons(unfold("Queries", "queries")) if names else None,
            folded("queries", *(query_section(run, rows, with_text=rows > 1) for run in answer.runs)),
        ]
    )
