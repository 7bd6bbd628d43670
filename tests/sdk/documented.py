"""Runs one example of docs/agents.md, with stand-ins for what the page leaves to its reader.

Each model asks to scale checkout to 60 under a constant call id, and then repeats what the tool said.
"""

import ast
import asyncio
import json
import re
import sys
from pathlib import Path

from clients.webhook import signature

ARGUMENTS = {"service": "checkout", "replicas": 60}
EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/agents.md").read_text("utf-8"), re.S
)


def note(what):
    with Path("happened.txt").open("a") as file:
        file.write(f"{what}\n")


def scale(service: str, replicas: int) -> str:
    """Scales a service."""
    note(f"scaled to {replicas}")
    return f"Scaled {service} to {replicas}"


def for_openai_agents():
    from agents import Model, ModelResponse, Usage
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

    class StandIn(Model):
        async def get_response(self, system_instructions, input, *more, **options):
            if said := [one["output"] for one in input if one.get("type") == "function_call_output"]:
                text = ResponseOutputText(type="output_text", text=said[-1], annotations=[])
                item = ResponseOutputMessage(
                    id="m", type="message", role="assistant", status="completed", content=[text]
                )
            else:
                note("asked")
                item = ResponseFunctionToolCall(
                    type="function_call", call_id="c", name="scale", arguments=json.dumps(ARGUMENTS)
                )
            return ModelResponse([item], Usage(), None)

        def stream_response(self, *more, **options):
            raise NotImplementedError

    return {"model": StandIn()}


def for_langgraph():
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableLambda

    def respond(messages):
        if messages[-1].type == "tool":
            return AIMessage(messages[-1].content)
        note("asked")
        return AIMessage("", tool_calls=[{"id": "c", "name": "scale", "args": ARGUMENTS}])

    return {"model": RunnableLambda(respond)}


def for_agent_framework():
    from agent_framework import (
        BaseChatClient,
        ChatMiddlewareLayer,
        ChatResponse,
        Content,
        FunctionInvocationLayer,
        Message,
    )

    class StandIn(FunctionInvocationLayer, ChatMiddlewareLayer, BaseChatClient):
        async def _inner_get_response(self, *, messages, **options):
            if (last := messages[-1].contents[-1]).type == "function_result":
                return ChatResponse(messages=[Message("assistant", [str(last.result)])])
            note("asked")
            return ChatResponse(
                messages=[
                    Message("assistant", [Content.from_function_call("c", "scale", arguments=ARGUMENTS)])
                ]
            )

    return {"client": StandIn()}


def for_webhook():
    import time

    body, at = b'{"type": "approval.approved"}', str(int(time.time()))
    headers = {"Webhook-Id": "k", "Webhook-Timestamp": at, "Webhook-Signature": signature("s", "k", at, body)}
    return {"secret": "s", "headers": headers, "body": body}


def main(word):
    [example] = [one for one in EXAMPLES if word in one]
    given = {"scale": scale, "REPLICAS": {"replicas": {"type": "integer", "minimum": 1, "maximum": 20}}}
    given |= globals().get(f"for_{word}", dict)()
    if running := eval(compile(example, word, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), given):
        asyncio.run(running)


if __name__ == "__main__":
    main(sys.argv[1])
