"""`grok_setup`: whether grok is there, and whether it has a login."""

import re

from toolkind.bridge.envelope import Fields
from toolkind.bridge.job import GrokRequest
from toolkind.bridge.program import GrokProgram
from toolkind.bridge.transcript import LOGIN_HINT

DESCRIPTION = "Check that the grok program is installed and has a login. The result is JSON: see `meta.auth_ok`."

# `grok models` succeeds whatever the login, but its first line tells. A line that is not known here counts as no login.
_HAS_LOGIN = re.compile(r"You are (logged in|using|authenticated)\b|Model .* is using its own API key")
_NO_LEADER = {
    "socket": None,
    "alive": False,
    "pid": None,
    "grokodex_use_leader": False,
    "grokodex_leader_fallback": False,
    "hint": "No leader is started, because it has no effect on headless runs.",
}


def setup(_: GrokRequest, program: GrokProgram) -> Fields:
    version, detail = (program.ask(subcommand).partition("\n")[0] for subcommand in ("--version", "models"))
    has_login = bool(_HAS_LOGIN.match(detail))
    text = f"{version} is at {program.path}. {detail} {'' if has_login else LOGIN_HINT}".strip()
    meta = {"grok_path": program.path, "version": version, "auth_ok": has_login, "detail": detail, "leader": _NO_LEADER}
    return {"text": text, "meta": meta}
