"""Makes each call that a line of standard input describes, with little memory and time, and prints its result."""

import json
import resource
import signal
import sys

from toolkind import Session

MEMORY_BYTES = 768 << 20
SECONDS = 10

resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
for line in sys.stdin:
    root, namespace, tool, arguments = json.loads(line)
    signal.alarm(SECONDS)
    with Session(root, namespace) as session:
        result = session.call(tool, arguments)
        problems = "\n".join(map(str, session.problems()))
    signal.alarm(0)
    print(json.dumps([result.code, result.text, problems]), flush=True)
