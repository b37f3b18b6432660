"""`grok_run`: a task, in a conversation that a host's thread can carry on."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256

from pydantic import Field

from toolkind.bridge.envelope import Fields
from toolkind.bridge.job import Text, TurnRequest, Word
from toolkind.bridge.permissions import HostSandbox, Requested, choose
from toolkind.bridge.program import GrokProgram
from toolkind.concurrency import check_cancelled
from toolkind.tools.schema import Count, Hidden

TIMEOUT_MS = 600_000
MAX_CONVERSATIONS = 200
_HOST_MARKS = {"claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"), "codex": ("CODEX_THREAD_ID",)}

DESCRIPTION = f"""\
Hand a task or question to the local Grok agent, and wait for its answer ({TIMEOUT_MS // 1000} s by default). \
Grok cannot see this conversation, so the prompt must stand alone. The result is JSON: check `ok`, then read `text`. \
A failed run may have changed files: look first, and pass its session_id to carry on instead of repeating the task."""


class RunRequest(TurnRequest):
    prompt: Text = Field(description="The task.")
    permission_mode: Requested | None = Field(
        None,
        description="restricted (default): edit files in cwd, run no commands. read-only: change nothing. "
        "inherit: follow host_sandbox.",
    )
    host_sandbox: HostSandbox | None = Field(
        None, description="For inherit: the sandbox that you run in. Full access also needs the user's own setting."
    )
    codex_sandbox: Hidden[HostSandbox | None] = None
    max_turns: Count = Field(30, gt=0, lt=2**31, description="The most steps that Grok may take.")
    extra_rules: str | None = Field(None, description="Rules to add after the prompt.")
    host_thread_id: Word | None = Field(None, description="Your thread's id. Calls that share it share a conversation.")
    fresh: bool = Field(False, description="Start a new conversation.")
    session_id: Word | None = Field(None, description="Carry on this Grok session, from an earlier result.")


class Conversations:
    """Remembers which of grok's sessions a host's thread carries on."""

    def __init__(self) -> None:
        self.session_ids: dict[tuple[str | None, str], str] = {}
        """The keys are a thread and a fingerprint of its conditions, and the oldest comes first."""
        self._lock = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Tasks run one at a time, since they share files and conversations."""
        while not self._lock.acquire(timeout=0.05):
            check_cancelled()
        try:
            yield
        finally:
            self._lock.release()

    def remember(self, key: tuple[str | None, str], session_id: str) -> None:
        self.session_ids.pop(key, None)
        self.session_ids[key] = session_id
        if len(self.session_ids) > MAX_CONVERSATIONS:
            del self.session_ids[next(iter(self.session_ids))]


def run(conversations: Conversations, request: RunRequest, program: GrokProgram, cwd: str) -> Fields:
    settings = program.settings
    permission = choose(request.permission_mode, (request.host_sandbox, request.codex_sandbox), settings)
    rules = (request.extra_rules or "").strip()
    prompt = f"{request.prompt}\n\n## Extra rules\n{rules}" if rules else request.prompt
    thread = _thread_name(request.host_thread_id, program.environment) if request.host_thread_id else None
    conditions = permission.requested, permission.profile, permission.sandbox, cwd, request.model
    fingerprint = "v1|" + sha256(ascii(conditions).encode()).hexdigest()[:16]

    with conversations.turn():
        remembered = conversations.session_ids.get((thread, fingerprint))
        resume, reason = _resumption(request, settings.flag("SESSION_REUSE", True), remembered)
        may_store = thread is not None and reason != "reuse_disabled"
        turn = request.turn(prompt, permission, cwd, request.max_turns, TIMEOUT_MS)
        transcript = program.converse(turn, resume)
        # Only this clean refusal shows that grok did nothing. After a crash, it may have changed files.
        did_nothing = transcript.status == 1 and transcript.session_id is None
        if resume and did_nothing and settings.flag("SESSION_RESUME_FALLBACK", True):
            resume, reason, transcript = None, "resume_failed_fallback", program.converse(turn)
        if may_store and transcript.session_id:
            conversations.remember((thread, fingerprint), transcript.session_id)

    session = {
        "resumed": bool(resume and transcript.session_id),
        "reason": reason,
        "host_thread_id": thread,
        "fingerprint": fingerprint,
        "grok_session_id": transcript.session_id,
        "map_updated": bool(may_store and transcript.session_id),
    }
    return request.report(turn, transcript, {"session": session})


def _thread_name(given: str, environment: Mapping[str, str]) -> str:
    """A bare id gets the host's name in front, where the environment shows the host."""
    host = next((host for host, marks in _HOST_MARKS.items() if any(map(environment.get, marks))), None)
    return f"{host}:{given}" if host and ":" not in given else given


def _resumption(request: RunRequest, reuses: bool, remembered: str | None) -> tuple[str | None, str]:
    """Choose the session to carry on, and say why."""
    if request.fresh:
        return None, "fresh_requested"
    if request.session_id:
        return request.session_id, "explicit_session_id"
    if not reuses:
        return None, "reuse_disabled"
    if not request.host_thread_id:
        return None, "no_host_key"
    return remembered, "host_map_hit" if remembered else "fingerprint_miss"
