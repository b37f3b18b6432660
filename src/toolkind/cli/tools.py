"""List a namespace's tools, or export their schemas.

examples:
  toolkind tools -n grok_build_hashline
  toolkind tools --model gpt-5.5 --provider openai_responses
"""

import json
from argparse import ArgumentParser
from argparse import Namespace as Options

from toolkind.cli.options import UsageError, open_session, report_problems
from toolkind.cli.table import print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the schemas, in MCP's shape")
    parser.add_argument("--provider", metavar="API", help="print the schemas in this API's shape, such as anthropic")


def run(options: Options) -> int:
    with open_session(options) as session:
        if options.tools:
            report_problems(session)
        if options.json or options.provider:
            try:
                print(json.dumps(session.tools(options.provider), indent=2))
            except ValueError as error:
                raise UsageError(error) from None
            return 0
        rows = []
        for tool, name, _, schema in session.definitions():
            parameters = (key if key in schema.get("required", ()) else f"[{key}]" for key in schema["properties"])
            rows.append((name, tool.kind, "yes" if tool.is_read_only else "no", " ".join(parameters)))
        print_table(("TOOL", "KIND", "READ-ONLY", "PARAMETERS"), rows)
    return 0
