"""What can go wrong, by who must act: the model, the user or the harness."""

from typing import Literal, NamedTuple

ErrorCode = Literal[
    "unknown_tool",
    "bad_arguments",
    "bad_patch",
    "bad_pattern",
    "not_found",
    "wrong_file_type",
    "binary",
    "encoding",
    "too_large",
    "no_match",
    "ambiguous",
    "exists",
    "not_seen",
    "not_content",
    "stale",
    "denied",
    "not_approved",
    "unavailable",
    "timeout",
    "cancelled",
    "command_failed",
    "io",
    "failed",
]
"""Why a call failed."""


class Failure(Exception):
    """A model's mistake. The session turns it into a result with `is_error`.

    It is made of the `code`, `problem`, `advice` and `excerpt` that are described below.
    """

    def __init__(self, code: ErrorCode, problem: str, advice: str = "", excerpt: str = "") -> None:
        super().__init__(code, problem, advice, excerpt)
        self.code: ErrorCode = code
        """The code that the result gets."""
        self.problem: str = problem
        """What is wrong. It may quote the request."""
        self.advice: str = advice
        """What to do next, as a constant in which `{read}` or `{replace_all}` stands for the session's name of that
        kind of tool or of that parameter. A sentence that names a tool which the session does not offer is left out.
        """
        self.excerpt: str = excerpt
        """The file's own text, which is withheld when the model may not read that file."""

    def __str__(self) -> str:
        return "\n".join(filter(None, (self.problem, self.excerpt, self.advice)))


class Problem(NamedTuple):
    """Something in the user's files or settings that was left out or looks mistaken. It is reported to the host."""

    source: str
    """The file or the option that it comes from."""
    message: str
    """What is wrong, in a sentence."""
    line: int | None = None
    """The line of that file, if it is known."""

    def __str__(self) -> str:
        return f"{self.source}{f':{self.line}' if self.line else ''}: {self.message}"


class BackendLost(Exception):
    """The place where the files live cannot be reached. No model can mend that, so it is raised to the harness."""
