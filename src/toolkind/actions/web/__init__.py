"""Fetching a web page. Start at `fetch.py`, the only module here that can be imported without the `web` extra.

`download.py` makes the request, `content.py` tells what the body is, and `markup.py` converts HTML.
"""
