"""What a stop reason says about a reply: which of its calls may run, and whether the model has finished.

One table serves every API and framework, since no two of them give one word different meanings.
"""

from typing import NamedTuple, Self

from toolkind.errors import ErrorCode

_FINISHED = frozenset(
    {"stop", "end_turn", "stop_sequence", "completed", "tool_calls", "tool_use", "function_call", "requires_action"}
    # Compatible servers have words of their own for a normal end.
    | {"complete", "done", "end", "end_of_turn", "eos", "eos_token", "finished", "normal", "stop_word", "tool_call"}
)
# The model was stopped while it wrote, so what it wrote before the last part is sound.
_CUT_OFF = frozenset(
    {"length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete"}
    | {"continuation", "requires_continuation", "budget_exceeded", "pause_turn", "compaction"}
)


class Refusal(NamedTuple):
    """The error that a call gets in place of being run."""

    code: ErrorCode
    text: str


CUT_OFF = Refusal(
    "bad_arguments",
    "Error: The reply stopped before this call was complete, so it was not run.\n"
    "Make the call again, in smaller steps if it was long.",
)


class Stop(NamedTuple):
    """Why a reply ended. Any reason that the table lacks, such as a filter or a server's error, lets no call run."""

    reason: str | None

    @classmethod
    def of(cls, reason: object) -> Self:
        """Take a vendor's or a framework's reason, as text or as an enum. None stands for a reply that gives none."""
        word = getattr(reason, "value", reason)
        return cls(str(word).lower().replace("-", "_") if word else None)

    @property
    def finished(self) -> bool:
        """Whether the model ended the reply itself. A message that comes without a reason is taken as whole."""
        return self.reason is None or self.reason in _FINISHED

    def refusal(self, *, is_last: bool) -> Refusal | None:
        """Why a call must not run, if so. `is_last` says that the model was writing it when the reply ended.

        A stream's reader closes the JSON of a call that was cut off, so the arguments themselves prove nothing.
        """
        if self.finished:
            return None
        if self.reason in _CUT_OFF:
            return CUT_OFF if is_last else None
        return Refusal("failed", f"Error: The reply stopped for the reason {self.reason!r}, so this call was not run.")
