"""The answers to /help."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cards.elements import Json, aside, beside, bold, card, folded, heading, line, run, unfold

HOW = "The slash is optional. In a channel, mention the bot first."


class Help(NamedTuple):
    usage: str
    text: str
    who: str | None
    """Who may use it, as a sentence. None for anyone."""
    example: str


def tasks_card(tasks: Mapping[str, Sequence[Help]]) -> Json:
    """One row of names for each task. What they do is folded away, so that this fits a phone."""
    body = [heading("Pawl's commands")]
    for number, (task, commands) in enumerate(tasks.items()):
        names = "  ".join(one.usage.split()[0] for one in commands)
        row = line(bold(task), f"\n{names}", size="Small")
        body += [
            beside(row, unfold("More", f"task-{number}")),
            folded(f"task-{number}", *map(_line, commands)),
        ]
    return card([*body, aside(f"/help COMMAND shows an example. {HOW}", spacing="Medium")])


def help_card(commands: Sequence[Help]) -> Json:
    """Each command with its example."""
    body = [part for one in commands for part in (_line(one), aside(f"For example: {one.example}"))]
    return card([*body, aside(HOW, spacing="Medium")])


def _line(command: Help) -> Json | None:
    who = run(f" {command.who}", isSubtle=True) if command.who else None
    return line(bold(command.usage), f"  {command.text}", who)
