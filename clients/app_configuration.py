"""Prompts that Azure App Configuration overrides, by key and label."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import structlog
from azure.appconfiguration.aio import AzureAppConfigurationClient
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import ResourceNotFoundError

from clients.failures import of_sdk_error
from clients.prompt_files import Prompt, Prompts, PromptSettings, PromptUnavailable, parse_prompt
from domain.clock import Clock

KEY_PREFIX = "pawl:prompts:"
RETRY_SECONDS = 30
LONGEST_WAIT_SECONDS = 300
READ_SECONDS = 20
"""A read goes on after its callers have stopped waiting, so that a slow first sign-in still completes."""

log = structlog.get_logger()


@dataclass
class _Key:
    known: bool = False
    """Whether the store has ever given a usable answer. "No such key" is one."""
    override: Prompt | None = None
    fault: str = "has not answered"
    due: datetime | None = None
    reading: asyncio.Task[None] | None = None
    wait_until: float = 0


class ConfiguredPrompts(Prompts):
    def __init__(self, settings: PromptSettings, credential: AsyncTokenCredential, clock: Clock) -> None:
        super().__init__()
        assert settings.endpoint
        self._settings, self._clock = settings, clock
        self._client = AzureAppConfigurationClient(settings.endpoint.rstrip("/"), credential, retry_total=0)
        # The settings allow plain HTTP on loopback only.
        self._https = settings.endpoint.startswith("https:")
        self._keys: dict[str, _Key] = {}

    async def get(self, file: Path) -> Prompt:
        try:
            return await self.current(file)
        except PromptUnavailable:
            shipped = await super().get(file)
            return replace(shipped, version=f"{shipped.version}+unconfirmed")

    async def current(self, file: Path) -> Prompt:
        key = self._keys.setdefault(file.stem, _Key())
        loop = asyncio.get_running_loop()
        if key.reading is None and (key.due is None or self._clock() >= key.due):
            key.reading = asyncio.create_task(self._refresh(file.stem, key))
            key.wait_until = loop.time() + self._settings.timeout_seconds
        if key.reading and (left := key.wait_until - loop.time()) > 0:
            await asyncio.wait([key.reading], timeout=left)
        if not key.known:
            raise PromptUnavailable(f"The prompt {file.stem} is not known: App Configuration {key.fault}.")
        return key.override or await super().get(file)

    async def close(self) -> None:
        reads = [key.reading for key in self._keys.values() if key.reading]
        for read in reads:
            read.cancel()
        await asyncio.gather(*reads, return_exceptions=True)
        await self._client.close()

    async def _refresh(self, name: str, key: _Key) -> None:
        seconds = self._settings.cache_seconds
        try:
            key.override, key.known = await self._override(name), True
        except PromptUnavailable as fault:
            key.fault, seconds = str(fault), min(seconds, RETRY_SECONDS)
            seconds = max(seconds, min(fault.failure.wait_seconds, LONGEST_WAIT_SECONDS))
            using = "the last good copy" if key.known else "the file, unconfirmed"
            log.warning("prompt_not_refreshed", key=KEY_PREFIX + name, fault=key.fault, using=using)
        finally:
            key.due, key.reading = self._clock() + timedelta(seconds=seconds), None

    async def _override(self, name: str) -> Prompt | None:
        try:
            async with asyncio.timeout(READ_SECONDS):
                setting = await self._client.get_configuration_setting(
                    KEY_PREFIX + name, self._settings.label or None, enforce_https=self._https
                )
        except ResourceNotFoundError:
            return None
        except Exception as error:  # The SDK does not check a reply's shape, so any error can come of one.
            failure = of_sdk_error(error)
            fault = f"could not be read ({failure.status or type(error).__name__})"
            if failure.cause in ("sign-in", "forbidden"):
                fault += "; give its identity the App Configuration Data Reader role"
            raise PromptUnavailable(fault, failure.retried()) from None
        try:
            prompt = parse_prompt(name, str(setting.value) if setting else "")
        except ValueError as error:
            raise PromptUnavailable(f"holds a malformed value ({error})") from None
        return replace(prompt, version=f"{prompt.version}+{self._settings.label or 'override'}")
