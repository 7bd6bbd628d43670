"""Prompts: versioned Markdown files, kept beside the pipeline that uses them."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from clients.failures import CallFailed
from clients.files import files_in, read_text, reading
from domain.base import Section

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?P<head>.*?)^---[ \t]*$(?P<text>.*)", re.DOTALL | re.MULTILINE)
_VERSION = re.compile(r"""^version:[ \t]*["']?([^\s"']+)""", re.MULTILINE)


class PromptSettings(Section):
    endpoint: str | None = Field(
        default=None,
        pattern=r"^(https://[^\s/]+|http://127\.0\.0\.1:\d+)/?$",
        description="An App Configuration store that overrides prompts, such as https://NAME.azconfig.io.",
    )
    label: str | None = Field(default=None, description="The label to read, such as production.")
    client_id: str | None = Field(default=None, description="Client id of the identity that reads the store.")
    cache_seconds: float = Field(default=300, ge=1, description="How long an answer from the store is used.")
    timeout_seconds: float = Field(
        default=2, gt=0, le=10, description="The longest that a caller waits for the store."
    )


class PromptUnavailable(CallFailed):
    """It is not known which text is current. The message is fit for a card."""


@dataclass(frozen=True)
class Prompt:
    name: str
    version: str
    text: str

    @property
    def digest(self) -> str:
        """Changes with the text, even when nobody raised the version."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]


class Prompts:
    """Reads each file once."""

    def __init__(self) -> None:
        self._read: dict[Path, Prompt] = {}

    async def get(self, file: Path) -> Prompt:
        """The best text at hand. It never fails for an outage."""
        if file not in self._read:
            self._read[file] = read_prompt(file)
        return self._read[file]

    async def current(self, file: Path) -> Prompt:
        """For a caller that acts on the digest: raises PromptUnavailable where `get` would guess."""
        return await self.get(file)

    async def close(self) -> None:
        """Files hold nothing open."""


class FolderPrompts(Prompts):
    """A folder's files in place of those with the same names, to try a version before it ships."""

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        super().__init__()
        self._replacements = {
            file.stem: read_prompt(file) for file in files_in(folder, ".md") if file.stem in names
        }
        if not self._replacements:
            raise ValueError(f"holds no prompt; expected {' or '.join(f'{n}.md' for n in sorted(names))}")

    async def get(self, file: Path) -> Prompt:
        return self._replacements.get(file.stem) or await super().get(file)


def parse_prompt(name: str, written: str) -> Prompt:
    """The same text gives the same digest, from a file or pasted into the portal."""
    parts = _FRONT_MATTER.match(re.sub(r"\r\n?", "\n", written.removeprefix("\ufeff")))
    if not parts or not (version := _VERSION.search(parts["head"])):
        raise ValueError("start it with a 'version: 1' line between two '---' lines")
    if not (text := parts["text"].strip()):
        raise ValueError("there is no prompt after the front matter")
    return Prompt(name, version[1], text)


def read_prompt(file: Path) -> Prompt:
    with reading(file.name):
        return parse_prompt(file.stem, read_text(file))
