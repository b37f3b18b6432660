"""What a command line runs, reads and writes, worked out from its text alone. Start at `analyse`.

`syntax.py` parses the line, `walk.py` follows the tree, and `programs.py` looks up each program's `Behaviour` in the
tables of `readers.py`, `searchers.py`, `writers.py`, `wrappers.py` and `git.py`. The result is an `Analysis`.
`patterns.py` says whether one of its programs is another spelling of what a rule names.
"""

from functools import lru_cache

from toolkind.shell.analysis import UNKNOWN, Analysis, GitLoss, Program, Use
from toolkind.shell.patches import patch_invocation

__all__ = ["UNKNOWN", "Analysis", "GitLoss", "Program", "Use", "analyse", "patch_invocation"]


@lru_cache(maxsize=32)
def analyse(line: str, missing: frozenset[str] = frozenset()) -> Analysis:
    """Analyse any text. A `cd` is taken to succeed, unless its folder, spelled as in a `Use`, is `missing`."""
    from toolkind.shell.walk import analyse_line

    return analyse_line(line, missing)
