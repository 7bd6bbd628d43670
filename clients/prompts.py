"""Opens the prompts that the settings name: the shipped files, or App Configuration over them."""

from typing import TYPE_CHECKING

from clients.prompt_files import (
    FolderPrompts,
    Prompt,
    Prompts,
    PromptSettings,
    PromptUnavailable,
    parse_prompt,
    read_prompt,
)
from domain.clock import Clock

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

__all__ = [
    "FolderPrompts",
    "Prompt",
    "PromptSettings",
    "PromptUnavailable",
    "Prompts",
    "open_prompts",
    "parse_prompt",
    "read_prompt",
]


def open_prompts(
    settings: PromptSettings, credential: "AsyncTokenCredential | None", clock: Clock
) -> Prompts:
    """The caller closes the result, and keeps and closes the credential."""
    if not settings.endpoint:
        return Prompts()
    if credential is None:
        raise ValueError("prompts.endpoint needs an Azure credential")
    from clients.app_configuration import ConfiguredPrompts

    return ConfiguredPrompts(settings, credential, clock)
