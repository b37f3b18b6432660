"""The patch language in LLGuidance's dialect of Lark, which holds a model to it while it writes."""

# Each terminal is a whole line, so that the lexer never has to look past a line's end.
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
