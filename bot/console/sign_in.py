"""What the console needs of a way to sign in. Entra is one, and the demo has another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from aiohttp import web

from domain.people import Person

HOME = "/console/"


@dataclass(frozen=True)
class Viewer:
    person: Person
    can_sign_out: bool = False
    choices: Mapping[str, str] = field(default_factory=dict)
    """The demo's users, by key."""
    chosen: str = ""


class SignIn(Protocol):
    @property
    def in_browser(self) -> bool:
        """False if the console opens only in Teams."""

    async def viewer(self, request: web.Request) -> Viewer:
        """Raises a Problem, with 401 for someone who is not signed in."""

    def origin(self, request: web.Request) -> str:
        """Where the console's own pages come from."""

    def link(self, page: str) -> str:
        """What a card links to, for a path such as `incidents/INC-7`."""

    def routes(self) -> list[web.RouteDef]: ...
