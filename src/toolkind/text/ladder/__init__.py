"""The loose rungs of the matching ladder, for patch hunks and string edits alike.

Callers look for the exact text first, and import this package only after a miss. Then, for each reading of the request
(`readings`), the `sieve` names a few places, and `align` compares each line by line, with `ends` for its open ends.
`search` keeps the places on the lowest rung; an edit needs exactly one. `rewrite` turns that fit into the change that
an exact request would have been, with `indent` for its depth, and `gaps` or `twins` for its blank lines.

A line is "solid" if it is not blank. A "gap" is the run of blank lines, which may be empty, between two solid lines.
"""

from toolkind.text.ladder.align import Fit
from toolkind.text.ladder.search import Fits, Ladder

__all__ = ["Fit", "Fits", "Ladder"]
