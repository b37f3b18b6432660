"""Say whether a call would be allowed, and why, without running it.

The exit code is 0 for allow, and 1 for ask or deny. PreToolUse hooks do run.

examples:
  toolkind check Bash '{"command": "npm publish"}' --mode ask
  toolkind check -n opencode read '{"filePath": ".env"}'
"""

import json
from argparse import ArgumentParser
from argparse import Namespace as Options

from toolkind.cli.options import add_call_arguments, call_arguments, open_session, report_problems


def add_arguments(parser: ArgumentParser) -> None:
    add_call_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the decision as JSON")


def run(options: Options) -> int:
    with open_session(options) as session:
        pending = session.prepare(options.tool, call_arguments(options))
        report_problems(session)
    as_json = json.dumps({"decision": pending.decision, "reason": pending.reason})
    print(as_json if options.json else f"{pending.decision}: {pending.reason}")
    return int(pending.decision != "allow")
