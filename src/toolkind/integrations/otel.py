"""A session's calls as OpenTelemetry spans, by the conventions for generative AI."""

import time

from opentelemetry import trace

from toolkind import __version__
from toolkind.events import CallFinished, Event, Listener


def spans(tracer_provider: trace.TracerProvider | None = None) -> Listener:
    """Give a listener for `Session(on_event=...)` that records an `execute_tool` span for each call.

    A span is a child of the one that was current when the host made the call. It holds no arguments and no result
    text, since these can quote files. The default `tracer_provider` is the global one.
    """
    tracer = trace.get_tracer("toolkind", __version__, tracer_provider)

    def record(event: Event) -> None:
        # A span is made when its call ends, so that one whose question is never answered leaves nothing open.
        if not isinstance(event, CallFinished):
            return
        result = event.result
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": event.tool,
            "gen_ai.tool.call.id": event.call_id,
            "gen_ai.tool.type": "function",
            "error.type": result.code,
            "process.exit.code": result.exit_code,
            "toolkind.kind": result.envelope.get("kind"),
        }
        span = tracer.start_span(
            f"execute_tool {event.tool}",
            attributes={name: value for name, value in attributes.items() if value is not None},
            start_time=time.time_ns() - round(event.seconds * 1e9),
        )
        if result.is_error:
            span.set_status(trace.StatusCode.ERROR)
        span.end()

    return record
