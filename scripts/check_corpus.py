"""Check the header reader against labelled rows: `python scripts/check_corpus.py FOLDER`.

The folder holds `mdc.jsonl` (`text`, `always_apply`, `globs`) and `agents.jsonl` (`text`, `tools`).
"""

import argparse
import json
import sys
from pathlib import Path

from toolkind.project import parse_agent, parse_rule

CHECKS = {"mdc.jsonl": (parse_rule, ("always_apply", "globs")), "agents.jsonl": (parse_agent, ("tools",))}


def check(path: Path) -> bool:
    parse, keys = CHECKS[path.name]
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    right = 0
    for number, row in enumerate(rows, 1):
        parsed = parse(row["text"])
        wrong = [key for key in keys if getattr(parsed, key) != row[key]]
        right += not wrong
        for key in wrong:
            print(f"{path.name}:{number}: {key} is read as {getattr(parsed, key)!r}, and labelled {row[key]!r}")
    print(f"{path.name}: {right} of {len(rows)} rows are read as labelled")
    return 0 < right == len(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    results = [check(folder / name) for name in CHECKS]
    sys.exit(not all(results))
