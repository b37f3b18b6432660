"""Makes each call that a line of standard input describes, with little memory and time, and prints its result."""

import json
import resource
import signal
import sys

from toolkind import Session

MEMORY_BYTES = 768 << 20
PROCESSOR_SECONDS = 10
SECONDS = 60

resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
for line in sys.stdin:
    root, namespace, tool, arguments = json.loads(line)
    signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS)  # which a busy machine does not use up
    signal.alarm(SECONDS)
    with Session(root, namespace) as session:
        result = session.call(tool, arguments)
        problems = "\n".join(map(str, session.problems()))
    signal.alarm(0)
    print(json.dumps([result.code, result.text, problems]), flush=True)
