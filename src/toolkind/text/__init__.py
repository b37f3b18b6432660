"""Pure work on text, with no I/O.

`encoding` and `lines` turn bytes into lines and back, and `window` reads a part of a stream. `replace` is the string
edit: start there, and follow it into `ladder` for loose matches and `refusals` for what a miss shows. `anchors` and
`line_edits` edit by hashline anchors. `diff`, `globs`, `screen` and `truncate` serve searches, commands and previews.
"""
