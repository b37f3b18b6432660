"""Searching, with an anchor on each line."""

from dataclasses import replace

from toolkind.namespaces.grok_build import search

GREP = replace(
    search.GREP,
    name="hashline_grep",
    description=search.GREP.description.replace("`N", "`ANCHOR")
    + " An anchor, such as `12:abc:def`, can go straight to {edit}.",
    action=lambda arguments: search.grep_action(arguments)._replace(anchored=True),
)

TOOLS = (search.LIST_DIR, GREP)
