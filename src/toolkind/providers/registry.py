"""The providers by name. Each one's module is loaded at its first use."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Literal, get_args

from toolkind.providers.base import Api, ModelReply, ToolCall

Provider = Literal["openai_chat", "openai_responses", "anthropic", "gemini", "gemini_interactions", "bedrock"]
"""The name of an API that carries tools, calls and results."""

PROVIDERS: tuple[Provider, ...] = get_args(Provider)


@cache
def provider_for(name: str) -> Api:
    if name not in PROVIDERS:
        raise ValueError(f"Unknown provider {name!r}. Choose one of: {', '.join(PROVIDERS)}.")
    api: Api = import_module(f"toolkind.providers.{name}").API
    return api


def read_reply(reply: object, provider: str) -> ModelReply:
    """The calls that the host must answer, each under an id of its own, and whether the model has finished."""
    read = provider_for(provider).read_reply(reply)
    if read is None:
        raise ValueError(f"This {type(reply).__name__} is no {provider} reply. Pass the whole response, not a stream.")
    return read._replace(calls=list(with_unique_ids(read.calls)))


def with_unique_ids(calls: Sequence[ToolCall]) -> Iterator[ToolCall]:
    """Some servers give no ids, and some give every call the same one."""
    given = {call.id for call in calls}
    used = {""}
    for position, call in enumerate(calls):
        if call.id in used:
            call_id = f"call_{position}"
            while call_id in given:
                call_id += "_"
            call = call._replace(id=call_id)
        used.add(call.id)
        yield call
