"""Finds the methods that a finding points at and that a recent commit changed."""

import asyncio
import re
from collections.abc import Callable
from pathlib import PurePosixPath, PureWindowsPath

from clients.git import Repositories
from domain.base import shorten
from domain.deployment import Commit, Deployment, FileChange
from domain.redaction import redact
from pipelines.incident.code import ChangedMethod, Frame, changed_methods, frame_of_span, supports
from pipelines.incident.investigation import stacks
from pipelines.incident.investigation.catalog import Catalog, Rule
from pipelines.incident.investigation.conditions import show
from pipelines.incident.investigation.evidence import Finding, Link
from pipelines.incident.investigation.survey import Survey

SLOW_SPANS, CALLING_SPANS = "slow-spans", "calling-spans"
MOST_FILES = 40
"""For one finding. Each costs two reads."""
MOST_LINKS = 12
LONGEST_CODE = 2400
_NOT_DEPLOYED = re.compile(r"(?:^|[/._])(?:[Tt]ests?|spec|__tests__)[/._]|[a-z]Tests?[/.]")

Tie = tuple[int, str] | None
"""How strongly a method is tied to a finding, and by what."""
THROWING_LINE, LOOP, INNERMOST, NAMED_LOOP, ON_THE_PATH = 5, 4, 3, 2, 1


class Join:
    """For one service."""

    def __init__(
        self,
        repositories: Repositories,
        survey: Survey,
        catalog: Catalog,
        service: str,
        shipped: list[Deployment],
    ) -> None:
        self._repositories, self._survey, self._catalog = repositories, survey, catalog
        self._service, self._shipped = service, shipped
        self.cut = False
        """Whether changed files were left unread."""

    async def links(self, finding: Finding, rule: Rule) -> list[Link]:
        """The strongest first."""
        read = {"stack": self._stack, "spans": self._spans, "calls": self._calls}[str(rule.code)]
        frames, tie = await read(finding)
        if not frames and rule.code != "calls":
            return []
        files = self._files(frames)
        changed = await asyncio.gather(*(self._methods(commit, file) for _, commit, file in files))
        links = []
        for (deployment, commit, _), methods in zip(files, changed, strict=True):
            for method in methods:
                if not (tied := tie(method)):
                    continue
                throws = rule.code == "stack" and await self._wrote_line(method, frames[0])
                strength, how = (THROWING_LINE, "throws on a line that changed") if throws else tied
                links.append(
                    Link(
                        deployment=deployment.id,
                        commit=commit.sha,
                        method=show(redact(method.name), 100),
                        path=redact(method.path),
                        source=_code(method.source),
                        diff=_code(method.diff),
                        how=redact(how),
                        strength=strength,
                        throws=throws,
                    )
                )
        return sorted(links, key=lambda link: -link.strength)[:MOST_LINKS]

    async def _stack(self, finding: Finding) -> tuple[list[Frame], Callable[[ChangedMethod], Tie]]:
        frames = stacks.unpack(finding.row.get(stacks.FRAMES))

        def tie(method: ChangedMethod) -> Tie:
            if method.matches(frames[0]):
                return INNERMOST, "is where the exception is thrown"
            return (ON_THE_PATH, "is in the failing stack") if any(map(method.matches, frames)) else None

        return frames, tie

    async def _spans(self, finding: Finding) -> tuple[list[Frame], Callable[[ChangedMethod], Tie]]:
        test = self._catalog.get(SLOW_SPANS).test
        rows = (await self._survey.detail(SLOW_SPANS, {"service": self._service})).records()
        judged = [row for row in rows if test.judge(row) is not None]
        names = (
            [row["Span"] for row in judged if test.judge(row)] if judged else [finding.row.get("Operation")]
        )
        # When every span slows down together, the machine is the cause and no method is.
        if len(judged) > 1 and all(
            float(row["OwnNow"] or 0) > 2 * float(row["OwnBefore"] or 0) for row in judged
        ):
            names = []
        frames = [frame for name in names if (frame := frame_of_span(str(name)))]
        return (
            frames,
            lambda m: (INNERMOST, "is where the time goes") if any(map(m.matches, frames)) else None,
        )

    async def _calls(self, finding: Finding) -> tuple[list[Frame], Callable[[ChangedMethod], Tie]]:
        test = self._catalog.get(CALLING_SPANS).test
        rows = (await self._survey.detail(CALLING_SPANS, {"service": self._service})).records()
        names = [
            row["Span"] for row in rows if row["Address"] == finding.row.get("Address") and test.judge(row)
        ]
        frames = [frame for name in names if (frame := frame_of_span(str(name)))]
        target = _words(str(finding.row.get("Target")))

        def tie(method: ChangedMethod) -> Tie:
            calling, looped = any(map(method.matches, frames)), method.calls_in_loops_added
            # The loop can be in a helper that has no span, or around the method that has one.
            named = [c for c in looped if _words(c) & target or any(f.method in c for f in frames)]
            if named or (calling and looped):
                call = show((named or looped)[0], 60)
                return LOOP if calling else NAMED_LOOP, f"now calls {call} inside a loop"
            return (ON_THE_PATH, "makes the calls that multiplied") if calling else None

        return frames, tie

    def _files(self, frames: list[Frame]) -> list[tuple[Deployment, Commit, FileChange]]:
        """Those named like a frame come first, then the newest."""
        stems = {
            name for frame in frames for name in (*frame.type_path, PureWindowsPath(frame.file or "").stem)
        }
        files = [
            (deployment, commit, file)
            for deployment in self._shipped
            for commit in reversed(deployment.commits)
            for file in commit.files
            # A first commit adds everything, and there is nothing to go back to.
            if commit.parent and file.status != "deleted" and supports(file.path)
            if not _NOT_DEPLOYED.search(file.path)
        ]
        files.sort(key=lambda entry: PurePosixPath(entry[2].path).stem not in stems)
        for deployment, _, _ in files[MOST_FILES:]:
            self.cut = deployment.incomplete = True
        return files[:MOST_FILES]

    async def _methods(self, commit: Commit, file: FileChange) -> list[ChangedMethod]:
        after = await self._repositories.read(self._service, file.path, commit.sha)
        before = None
        if file.status != "added":
            before = await self._repositories.read(
                self._service, file.old_path or file.path, commit.parent or ""
            )
        if after is None or (before is None and file.status != "added"):
            return []
        return await asyncio.to_thread(changed_methods, file.path, before, after)

    async def _wrote_line(self, method: ChangedMethod, frame: Frame) -> bool:
        """Later commits move lines, so the line is compared by its text in what runs now."""
        if not (frame.line and method.matches(frame)):
            return False
        running = await self._repositories.read(self._service, method.path, self._shipped[0].sha) or ""
        line = "".join(running.split("\n")[frame.line - 1 : frame.line]).strip()
        signs = {text[0] for text in method.diff.splitlines() if line and text[1:].strip() == line}
        return signs == {"+"}


def _words(name: str) -> set[str]:
    words = {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", name)}
    return words - {"service", "svc", "api", "http", "com", "net", "client", "async", "www"}


def _code(text: str) -> str:
    return shorten(redact(text[: 4 * LONGEST_CODE]), LONGEST_CODE)
