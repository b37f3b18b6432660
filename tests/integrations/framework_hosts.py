"""One small host for each framework, on a scripted model.

`run(*replies)` gives the model those replies, each a list of `(tool, arguments)`, and then a last word. Afterwards
`results` holds what the model was sent for each call, and `questions` what waits for a person. `moved_to(session)` is
the host as another process would rebuild it from saved bytes. `ending` holds the fields that say how each reply ended.
"""

import asyncio
import json
from itertools import count
from types import MappingProxyType

import agents
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ToolDenied, messages
from pydantic_ai.models.function import FunctionModel

from toolkind.integrations import langchain, openai_agents
from toolkind.integrations.pydantic_ai import SessionToolset

agents.set_tracing_disabled(True)
_ids = (f"call_{number}" for number in count())


class AgentsHost:
    def __init__(self, session, **options):
        self.session, self.options, self.asked = session, options, {}

    def run(self, *replies):
        steps = [[function_call(name, arguments, call_id=next(_ids)) for name, arguments in reply] for reply in replies]
        self.play(steps)

    def play(self, steps):
        self._build(steps)
        self._go("go")

    def _build(self, steps):
        tools = openai_agents.tools(self.session, self.asked, **self.options)
        self.agent = agents.Agent("coder", tools=tools, model=ScriptedModel([*steps, [assistant_message("done")]]))

    def _go(self, start):
        outcome = asyncio.run(agents.Runner.run(self.agent, start, run_config=openai_agents.run_config(self.session)))
        self.state = outcome.to_state()
        self.questions = [self.asked.get(item.call_id) for item in outcome.interruptions]
        self.results = [item["output"] for item in outcome.to_input_list() if "output" in item]

    def answer(self, refusal=None, **options):
        for item in self.state.get_interruptions():
            self.state.reject(item, rejection_message=refusal) if refusal else self.state.approve(item, **options)
        self._go(self.state)

    def moved_to(self, session):
        host = AgentsHost(session)
        host.asked = json.loads(json.dumps(self.asked))
        host._build([])
        host.state = asyncio.run(agents.RunState.from_string(host.agent, self.state.to_string()))
        return host


class PydanticHost:
    ending = MappingProxyType({})

    def __init__(self, session):
        self.session, self.replies, self.history = session, [], []
        outputs = [str, DeferredToolRequests]
        self.agent = Agent(FunctionModel(self._reply), toolsets=[SessionToolset(session)], output_type=outputs)

    def _reply(self, _, info):
        self.offered = [tool.name for tool in info.function_tools]
        calls = self.replies.pop(0) if self.replies else []
        parts = [messages.ToolCallPart(name, arguments, next(_ids)) for name, arguments in calls]
        return messages.ModelResponse(parts or [messages.TextPart("done")], **(self.ending if calls else {}))

    def run(self, *replies):
        self.replies = list(replies)
        self._go("go")

    def _go(self, *prompt, **options):
        outcome = asyncio.run(self.agent.run(*prompt, **options))
        self.history = outcome.all_messages()
        asked = outcome.output.metadata if isinstance(outcome.output, DeferredToolRequests) else {}
        self.waiting, self.questions = list(asked), list(asked.values())
        parts = [part for message in self.history for part in message.parts]
        self.results = [part.content for part in parts if isinstance(part, messages.ToolReturnPart)]

    def answer(self, refusal=None):
        approvals = dict.fromkeys(self.waiting, ToolDenied(refusal) if refusal else True)
        self._go(message_history=self.history, deferred_tool_results=DeferredToolResults(approvals=approvals))

    def moved_to(self, session):
        host, adapter = PydanticHost(session), messages.ModelMessagesTypeAdapter
        host.history, host.waiting = adapter.validate_json(adapter.dump_json(self.history)), self.waiting
        return host


class _Model(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


class LangChainHost:
    ending = MappingProxyType({})

    def __init__(self, session):
        self.session, self.saver = session, InMemorySaver()

    def run(self, *replies):
        self.config = {"configurable": {"thread_id": next(_ids)}}
        self._build(replies)
        self.go({"messages": [("user", "go")]})

    def _build(self, replies):
        calls = [[{"name": name, "args": args, "id": next(_ids)} for name, args in reply] for reply in replies]
        script = iter([*(AIMessage("", tool_calls=reply, **self.ending) for reply in calls), AIMessage("done")])
        self.agent = create_agent(_Model(messages=script), langchain.tools(self.session), checkpointer=self.saver)

    def invoke(self, start):
        return self.agent.invoke(start, self.config)

    def go(self, start):
        outcome = self.invoke(start)
        self.waiting = {pause.id: pause.value for pause in outcome.get("__interrupt__", ())}
        self.questions = list(self.waiting.values())
        self.messages = [message for message in outcome["messages"] if isinstance(message, ToolMessage)]
        self.results = [message.content for message in self.messages]

    def answer(self, refusal=None):
        answers = {key: {"refuse": refusal} if refusal else asked["token"] for key, asked in self.waiting.items()}
        self.go(Command(resume=answers))

    def moved_to(self, session):
        host = type(self)(session)
        host.config, host.waiting = self.config, self.waiting
        host.saver = self.saver  # it holds bytes only
        host._build([])
        return host


class AsyncLangChainHost(LangChainHost):
    def invoke(self, start):
        return asyncio.run(self.agent.ainvoke(start, self.config))
