"""Asks a model one question and gets an answer in a strict schema, or a failure that says why not."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, SecretStr, ValidationError

from clients.failures import GIVE_UP, RETRY, CallFailed, Cause, Failure, of_error, of_sdk_error, with_retries
from clients.prompts import Prompt
from domain.base import Section
from domain.model_call import ModelCall
from domain.redaction import redact

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential
    from openai import APIStatusError
    from openai.types.chat import ChatCompletion

T = TypeVar("T", bound=BaseModel)
FailureKind = Literal["timeout", "unavailable", "filtered", "cut_off", "malformed", "refused", "over_budget"]

_NO_KEY = "no-key"
_ADVICE: dict[Cause, str] = {
    "invalid": "it must support strict JSON schemas and the temperature and token limit that are set",
    "sign-in": "check its key or identity",
    "forbidden": "check its key or identity",
    "missing": "check its url and name",
    "throttled": "it is throttled, being over its rate limit",
}
_TOO_LONG = "the question is too long for it; use a model with a larger context, or lower max_output_tokens"


class ModelSettings(Section):
    url: str = Field(
        pattern=r"^https?://[^\s/]+\S*$",
        description="An OpenAI-compatible endpoint, such as https://NAME.openai.azure.com/openai/v1/.",
    )
    name: str = Field(min_length=1, description="The model's name; on Azure, the deployment's.")
    api_key: SecretStr | None = Field(default=None, description="A key, for an endpoint without Entra.")
    client_id: str | None = Field(
        default=None,
        description="Client id of the managed identity that may call the model. Without it, only "
        "Azure OpenAI and AI Foundry hosts are sent an Entra token.",
    )
    scope: str = Field(default="https://ai.azure.com/.default", description="Scope of the Entra token.")
    timeout_seconds: float = Field(default=60, gt=0, description="Deadline for one call, retries included.")
    retries: int = Field(default=1, ge=0, description="Further tries when the endpoint is busy or down.")
    temperature: float | None = Field(
        default=None, ge=0, le=2, description="Sent only when set; reasoning models refuse it."
    )
    max_output_tokens: int | None = Field(
        default=None, gt=0, description="Most tokens in one answer, reasoning included. Sent only when set."
    )
    daily_tokens: int | None = Field(
        default=None, ge=0, description="Past this many in a UTC day, Pawl carries on without the model."
    )


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    call: ModelCall


class ModelFailure(CallFailed):
    """Its text is fit for a card: it quotes nothing that the endpoint or the model wrote."""

    def __init__(
        self,
        kind: FailureKind,
        reason: str,
        call: ModelCall,
        *,
        transient: bool = False,
        failure: Failure | None = None,
    ) -> None:
        super().__init__(reason, failure or (RETRY if transient else GIVE_UP))
        self.kind = kind
        self.call = call
        self.transient = self.failure.transient
        """Whether the same question may well succeed later."""
        call.failure = kind


class Model:
    def __init__(self, settings: ModelSettings, credential: "AsyncTokenCredential | None" = None) -> None:
        """The caller keeps the credential, and closes it."""
        from openai import AsyncOpenAI

        self._settings = settings
        self._client = AsyncOpenAI(
            base_url=settings.url,
            api_key=_key(settings, credential),
            timeout=settings.timeout_seconds,
            max_retries=0,  # the SDK would sleep through a Retry-After, past the deadline
        )
        # The SDK fills these from OPENAI_* variables, which were meant for some other endpoint.
        self._client.organization = self._client.project = self._client.admin_api_key = None
        self._client._custom_headers = {}
        self._completions = self._client.chat.completions

    @property
    def name(self) -> str:
        return self._settings.name

    async def close(self) -> None:
        await self._client.close()

    async def ask(self, prompt: Prompt, content: str, schema: type[T]) -> Answer[T]:
        """Sends the prompt as the system message and the redacted content as the user's."""
        call = ModelCall(prompt=prompt.name, prompt_version=prompt.version, model=self.name)
        request = self._request(prompt, content, schema)
        started = time.perf_counter()
        try:
            completion = await with_retries(
                partial(self._send, request, call), self._settings.retries, self._settings.timeout_seconds
            )
        except TimeoutError:
            reason = f"The model did not answer within {self._settings.timeout_seconds:g} s."
            raise ModelFailure("timeout", reason, call, transient=True) from None
        finally:
            call.seconds = round(time.perf_counter() - started, 3)
        call.failure = None  # of an earlier try
        try:
            return Answer(_read(completion, schema, call), call)
        except (AttributeError, LookupError, TypeError):
            # The SDK does not check a reply's shape: a proxy's sign-in page arrives as a string.
            raise _not_a_completion(call) from None

    def _request(self, prompt: Prompt, content: str, schema: type[BaseModel]) -> dict[str, Any]:
        optional = {
            "temperature": self._settings.temperature,
            "max_completion_tokens": self._settings.max_output_tokens,
        }
        return {
            "model": self.name,
            "messages": [
                {"role": "system", "content": prompt.text},
                {"role": "user", "content": redact(content.encode(errors="replace").decode())},
            ],
            "response_format": {"type": "json_schema", "json_schema": wire_schema(schema)},
            **{name: value for name, value in optional.items() if value is not None},
        }

    async def _send(self, request: dict[str, Any], call: ModelCall) -> "ChatCompletion":
        import openai
        from azure.core.exceptions import AzureError

        try:
            completion: ChatCompletion = await self._completions.create(**request)
        except openai.APITimeoutError:
            raise TimeoutError from None
        except openai.APIStatusError as error:
            raise _http_failure(error, call) from None
        except openai.APIConnectionError as error:
            raise ModelFailure(
                "unavailable", "The model could not be reached.", call, failure=of_error(error)
            ) from error
        except AzureError as error:
            reason = "Pawl could not sign in to the model; check its identity."
            raise ModelFailure("unavailable", reason, call, transient=True) from error
        except (openai.APIError, ValueError):
            raise _not_a_completion(call) from None
        return completion


@cache
def wire_schema(schema: type[BaseModel]) -> dict[str, Any]:
    """The `json_schema` part of a request, as the SDK makes it strict."""
    from openai import pydantic_function_tool

    function = pydantic_function_tool(schema)["function"]
    return {"name": function["name"], "strict": True, "schema": function["parameters"]}


def _key(
    settings: ModelSettings, credential: "AsyncTokenCredential | None"
) -> str | Callable[[], Awaitable[str]]:
    if credential is not None:
        from azure.identity.aio import get_bearer_token_provider

        return get_bearer_token_provider(credential, settings.scope)
    return (settings.api_key.get_secret_value().strip() if settings.api_key else "") or _NO_KEY


def _not_a_completion(call: ModelCall) -> ModelFailure:
    return ModelFailure("malformed", "The endpoint's reply was not a chat completion; check its url.", call)


def _http_failure(error: "APIStatusError", call: ModelCall) -> ModelFailure:
    if error.code == "content_filter":
        return ModelFailure("filtered", "A content filter blocked the question to the model.", call)
    failure = of_sdk_error(error)
    too_long = (
        error.code == "context_length_exceeded" or failure.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    )
    advice = _TOO_LONG if too_long else _ADVICE.get(failure.cause)
    reason = "; ".join(filter(None, [f"The model's endpoint answered HTTP {failure.status}", advice]))
    return ModelFailure("unavailable", f"{reason}.", call, failure=failure)


def _read(completion: "ChatCompletion", schema: type[T], call: ModelCall) -> T:
    if usage := completion.usage:
        call.input_tokens, call.output_tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
    choice = completion.choices[0]
    if choice.finish_reason == "content_filter":
        raise ModelFailure("filtered", "A content filter blocked the model's answer.", call)
    if choice.finish_reason == "length":
        raise ModelFailure("cut_off", "The model's answer was cut off at its token limit.", call)
    if choice.message.refusal:
        raise ModelFailure("refused", "The model refused to answer.", call)
    try:
        return schema.model_validate_json(choice.message.content or "")
    except ValidationError:
        raise ModelFailure("malformed", "The model's answer was not in the required form.", call) from None
