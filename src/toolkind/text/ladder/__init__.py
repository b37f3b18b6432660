"""The loose rungs of the matching ladder, for patch hunks and string edits alike. Start at `search.Ladder`.

Theory of operation. Callers look for the exact text first, and import this package only after a miss. Then:

1. Find. For each reading of the request (`readings`), `candidates` names a few places. `align` compares each line by
   line, with `ends` for a string edit's open ends, and gives it the highest rung that any line needs. `search` keeps
   the places on the lowest rung, and an edit needs exactly one. `quick` is a short cut for the commonest drift.
2. Rewrite. `rewrite` turns that fit into the change that an exact request would have been: `gaps` corrects its blank
   lines, and `indent` and `uneven` the depth of its new lines.

Three things always hold. Unchanged lines keep the file's bytes. A line that is removed never matches by similarity.
A request with two readings is refused, because a retry is cheap and a wrong edit is not.

A line is "solid" if it is not blank. A "gap" is the run of blank lines, which may be empty, between two solid lines.
"""

from toolkind.text.ladder.align import Fit
from toolkind.text.ladder.search import Fits, Ladder

__all__ = ["Fit", "Fits", "Ladder"]
