"""Proposes a revert, with the write credential. It never merges."""

import asyncio
import re
from collections.abc import Mapping, Sequence

import aiohttp

from clients.git import hosts, inert
from clients.git.base import MAX_COMMITS, SHA, GitError, Identity, Proposal, Reverted, Sleep, asking
from clients.git.settings import RepositorySettings, check_repositories, repository_of
from domain.clock import Clock, system_clock

_BRANCH = re.compile(r"(?!refs/|HEAD$)(?!.*(\.\.|\.$|\.lock(/|$)))\w[\w.-]*(/\w[\w.-]*)*", re.ASCII)


class Reverter:
    def __init__(
        self,
        settings: Mapping[str, RepositorySettings],
        session: aiohttp.ClientSession | None,
        identity: Identity | None = None,
        *,
        sleep: Sleep = asyncio.sleep,
        clock: Clock = system_clock,
    ) -> None:
        check_repositories(settings)
        self._settings = dict(settings)
        self._hosts = {
            name: hosts.writer(one, session, identity, sleep, clock)
            for name, one in settings.items()
            if one.reverts
        }

    def can_revert(self, service: str) -> bool:
        return repository_of(self._settings, service) in self._hosts

    async def revert(self, service: str, shas: Sequence[str], branch: str, title: str, body: str) -> Reverted:
        """Undoes the commits (full shas, oldest first) on a new branch, and opens a pull request for it.

        The branch's name identifies the revert: a second call finishes or finds the first one's work.
        The title and body are plain text.
        """
        name = repository_of(self._settings, service)
        if name is None or name not in self._hosts:
            raise GitError(f"Reverts are not set up for {service}.")
        settings = self._settings[name]
        async with asking(settings.source(name), 3 * settings.timeout_seconds):
            if not 0 < len(shas) <= MAX_COMMITS or not all(map(SHA.fullmatch, shas)):
                raise GitError(f"a revert takes the full shas of 1 to {MAX_COMMITS} commits")
            if len(branch) > 150 or not _BRANCH.fullmatch(branch):
                raise GitError("a revert's branch needs a short name of letters, digits, dashes and slashes")
            newest_first = list(dict.fromkeys(shas))[::-1]
            proposal = Proposal(newest_first, branch, inert.line(title) or "Revert", inert.block(body))
            return await self._hosts[name].revert(proposal)
