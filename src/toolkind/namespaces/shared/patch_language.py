"""The patch language, as it is taught to a model, and as a grammar that holds the model to it while it writes."""

PATCH_LANGUAGE = """\
Add, change, move or delete files with one patch. It applies wholly or not at all.

*** Begin Patch
*** Add File: notes/new.md
+every line of a new file starts with +
*** Delete File: old.txt
*** Update File: src/app.py
*** Move to: src/main.py
@@ def start():
     unchanged line
-    removed line
+    added line
*** End Patch

`Move to` is optional. Each hunk opens with `@@`, alone or followed by a whole line from above the change, such as \
its def or class line. Begin each line of a hunk with a space, - or +. Give about three unchanged lines on each side, \
and no line numbers: each hunk should fit one place only, so keep them in file order. Put `*** End of File` after a \
hunk that must fit at the very end. Paths are relative to the workspace, and must lie inside it. `Add File` replaces \
an existing file only if you have read all of it, or after a `Delete File` for it."""

# This is LLGuidance's dialect of Lark. Each terminal is a whole line, so the lexer never looks past a line's end.
PATCH_GRAMMAR = r"""start: BEGIN section+ END
section: ADD_FILE NEW_LINE* | DELETE_FILE | UPDATE_FILE (MOVE_TO hunks? | hunks)
hunks: HUNK_START* body (HUNK_START+ body)* END_OF_FILE?
body: (OLD_LINE | NEW_LINE)+

BEGIN: "*** Begin Patch\n"
END: "*** End Patch" "\n"?
ADD_FILE: "*** Add File: " PATH
DELETE_FILE: "*** Delete File: " PATH
UPDATE_FILE: "*** Update File: " PATH
MOVE_TO: "*** Move to: " PATH
END_OF_FILE: "*** End of File\n"
HUNK_START: "@@\n" | "@@ " REST
OLD_LINE: (" " | "-") REST
NEW_LINE: "+" REST
PATH: /\S/ REST
REST: /[^\n]*\n/
"""
