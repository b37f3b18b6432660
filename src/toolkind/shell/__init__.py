"""What a command line runs, reads and writes, worked out from its text alone."""

from functools import lru_cache

from toolkind.shell.analysis import UNKNOWN, Analysis, Program, Use
from toolkind.shell.patches import patch_invocation

__all__ = ["UNKNOWN", "Analysis", "Program", "Use", "analyse", "patch_invocation"]


@lru_cache(maxsize=32)
def analyse(line: str, missing: frozenset[str] = frozenset()) -> Analysis:
    """Never raises. A `cd` is taken to succeed, unless its folder is among the `missing`, spelled as in a `Use`."""
    from toolkind.shell.walk import analyse_line

    return analyse_line(line, missing)
