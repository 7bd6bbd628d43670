"""A pattern whose `value` group is hidden, and the hints without which it need not run."""

import re
from collections.abc import Callable, Iterable

SECRET = "[redacted]"
START = r"(?<![\w.-]) (?: (?<=\\)[nrt] )?+"
"""Where a word begins, also after a line break that JSON has escaped."""

Match = re.Match[str]


class Rule:
    def __init__(
        self, hints: str, pattern: str, when: Callable[[Match], object] = bool, marker: str = SECRET
    ) -> None:
        self.hints = tuple(hints.split())
        self._pattern = re.compile(pattern, re.VERBOSE)
        self._when = when
        self._marker = marker

    def apply(self, text: str) -> str:
        return self._pattern.sub(self._hide, text)

    def _hide(self, match: Match) -> str:
        if not self._when(match):
            return match[0]
        start, end = match.span("value")
        return match.string[match.start() : start] + self._marker + match.string[end : match.end()]


def apply_hinted(rules: Iterable[Rule], text: str, haystack: str) -> str:
    """Applies each rule that has one of its hints in `haystack`."""
    for rule in rules:
        for hint in rule.hints:
            if hint in haystack:
                text = rule.apply(text)
                break
    return text


def before(match: Match, length: int = 40) -> str:
    """The end of what stands before the match, on its line."""
    return match.string[max(0, match.start() - length) : match.start()].rpartition("\n")[2]
