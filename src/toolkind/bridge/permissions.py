"""Turns what a caller asks for into what grok may do."""

from typing import Literal, NamedTuple, get_args

from toolkind.bridge.envelope import BridgeError, Fields
from toolkind.bridge.settings import PREFIX, BridgeSettings

Requested = Literal["restricted", "read-only", "inherit"]
HostSandbox = Literal["read-only", "workspace-write", "danger-full-access"]

# These are grok's internal ids. One that it does not know would switch the whole allow list off.
_READING = ("read_file", "grep", "list_dir")
_EDITING = ("search_replace", "write")
_DISPATCHING = ("Agent", "search_tool", "use_tool")
_OTHERS = (
    *("run_terminal_cmd", "monitor", "workflow", "todo_write", "enter_plan_mode", "exit_plan_mode"),
    *("ask_user_question", "send_feedback", "web_search", "web_fetch"),
    *("image_gen", "image_edit", "image_to_video", "reference_to_video"),
)
# This mode replaces the user's own. Nobody is there to ask, so a question ends the turn.
_ASKING = "--permission-mode=default"


class PermissionProfile(NamedTuple):
    """One way to run grok."""

    name: str
    note: str
    tools: tuple[str, ...]
    edits: bool = False
    rules: tuple[str, ...] = (_ASKING, "--deny=Edit")

    def flags(self) -> list[str]:
        if self is FULL_ACCESS:
            return ["--always-approve"]
        # The list is not enough: X search works only when the list names it, and that switches the list off.
        removed = [name for name in (*_DISPATCHING, *_READING, *_EDITING, *_OTHERS) if name not in self.tools]
        return [
            f"--tools={','.join(self.tools)}",
            f"--disallowed-tools={','.join(removed)}",
            "--deny=Bash",
            "--deny=MCPTool",
            *self.rules,
        ]


READ_ONLY = PermissionProfile("read-only", "grok may read and search files.", _READING)
RESTRICTED = PermissionProfile(
    "restricted",
    "grok may edit the project, and runs no commands.",
    (*_READING, *_EDITING),
    edits=True,
    rules=(_ASKING, "--allow=Edit(./**)"),
)
FULL_ACCESS = PermissionProfile("danger-full-access", "grok has all its tools, with no confinement.", ())
# To grok, making an image is an edit that needs approval.
IMAGINE = PermissionProfile(
    "restricted-imagine", "grok may only make images.", ("image_gen",), rules=("--always-approve",)
)
X_SEARCH = PermissionProfile("restricted-x-search", "grok may only search X.", ("x_search",))

_INHERITED = {"read-only": READ_ONLY, "workspace-write": RESTRICTED, "danger-full-access": FULL_ACCESS}


class Permission(NamedTuple):
    """A profile, and how it came to be chosen."""

    profile: PermissionProfile
    requested: str = "restricted"
    sandbox: str | None = None
    source: str = "default"

    def fields(self) -> Fields:
        audit = {
            "requested": self.requested,
            "effective": self.profile.name,
            "host_sandbox": self.sandbox,
            "codex_sandbox": self.sandbox,
            "source": self.source,
            "notes": [self.profile.note],
        }
        return {"permission_mode": self.requested, "permission": audit}


def choose(asked: Requested | None, sandboxes: tuple[HostSandbox | None, ...], settings: BridgeSettings) -> Permission:
    """`sandboxes` are the values of `host_sandbox` and of its older name."""
    requested = asked or (settings.text("DEFAULT_PERMISSION") or "restricted").lower()
    if requested not in get_args(Requested):  # A slip in a restriction must not widen it.
        choices = ", ".join(get_args(Requested))
        raise BridgeError("INVALID_ARGS", f"{PREFIX}DEFAULT_PERMISSION must be one of {choices}.")
    given = _agreed(sandboxes, "host_sandbox and codex_sandbox")
    if requested != "inherit":
        return Permission(READ_ONLY if requested == "read-only" else RESTRICTED, requested)
    if not settings.flag("ALLOW_INHERIT", True):
        raise _switched_off("inherit", "ALLOW_INHERIT")
    variables = settings.text("HOST_SANDBOX"), settings.text("CODEX_SANDBOX")
    sandbox = given or _agreed(variables, f"{PREFIX}HOST_SANDBOX and {PREFIX}CODEX_SANDBOX")
    if sandbox is None or sandbox not in _INHERITED:
        hint = f"Pass host_sandbox ({', '.join(_INHERITED)}), or use restricted."
        raise BridgeError("INHERIT_UNAVAILABLE", "The host's sandbox is not known.", hint)
    if _INHERITED[sandbox] is FULL_ACCESS and not settings.allows_full_access:
        raise _switched_off("Full access", "ALLOW_FULL_ACCESS_INHERIT")
    return Permission(_INHERITED[sandbox], requested, sandbox, "caller_args" if given else "env")


def _agreed(values: tuple[str | None, ...], names: str) -> str | None:
    distinct = set(filter(None, values))
    if len(distinct) > 1:
        raise BridgeError("INVALID_ARGS", f"{names} disagree.", "Give only the first.")
    return next(iter(distinct), None)


def _switched_off(what: str, variable: str) -> BridgeError:
    hint = f"Use restricted. Only the user can set {PREFIX}{variable}=true."
    return BridgeError("PERMISSION_DENIED", f"{what} is switched off.", hint)
