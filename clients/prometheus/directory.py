"""Which services a Prometheus knows, under which conventions, and by which one name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from clients.prometheus.api import Series
from clients.prometheus.conventions import Convention

CONVENTION = "pawl_convention"
_HOST = re.compile(r"([^.]+)\.[^.]+\.svc(?:\..+)?")


def probe(conventions: Sequence[Convention], place: str, step: int) -> str:
    """One query for them all, in which each selector names one metric, as Azure demands."""
    return "\nor ".join(
        f"label_replace(count by ({one.service}) (last_over_time({one.selector(place)}[{step}s])), "
        f'"{CONVENTION}", "{number}", "", "")'
        for number, one in enumerate(conventions)
    )


def _short(name: str) -> str:
    """`cart`, from `shop/cart` or `cart.shop.svc.cluster.local`."""
    host = _HOST.fullmatch(name)
    return (host[1] if host else name.rpartition("/")[2]).casefold()


class Directory:
    def __init__(self, conventions: Sequence[Convention], found: Iterable[Series], namespace: str) -> None:
        seen: dict[int, set[str]] = defaultdict(set)
        moments: set[int] = set()
        for series in found:
            number = int(series.labels[CONVENTION])
            seen[number].add(series.labels[conventions[number].service])
            moments.update(series.points)
        self.since = min(moments, default=None)
        self.conventions: list[tuple[Convention, dict[str, str]]] = []
        """Those that are there, each with its own spellings and the name that each stands for."""
        self._known: dict[str, set[str]] = defaultdict(set)
        for number, spellings in sorted(seen.items()):
            # The alert's `shop/cart` hides `staging/cart`.
            here = {_short(one): one for one in spellings if one.startswith(f"{namespace}/")}
            names = {one: self.name(one) for one in spellings if here.get(_short(one), one) == one}
            self.conventions.append((conventions[number], names))
            for name in names.values():
                self._known[_short(name)].add(name)

    def name(self, spelling: str) -> str:
        """As an earlier convention spells it, if only one service can be meant."""
        known = self._known.get(_short(spelling), set())
        meant = [one for one in known if not ("/" in one and "/" in spelling)]
        return meant[0] if len(meant) == 1 and spelling not in known else spelling

    def counting(self, by_callers: bool) -> list[tuple[Convention, dict[str, str]]]:
        """Each service under the first convention that has it, so that no request counts twice."""
        taken: set[str] = set()
        chosen = []
        for convention, names in self.conventions:
            if convention.caller or not by_callers:
                chosen.append((convention, {own: name for own, name in names.items() if name not in taken}))
                taken.update(names.values())
        return chosen
