"""Pictures that a text holds as data URIs, and the mark that a read shows in their place."""

import re

from toolkind.errors import Failure

START = "data:image/"
DATA_URI = re.compile(START + r"[\w.+-]{1,20}(?:;[\w=.-]{1,40}){0,3};base64,([A-Za-z0-9+/]{1024,}={0,2})")
"""A shorter URI is cheap to show as it is."""
MARK = "[image content will be provided separately]"


def refuse_pasted_mark(text: str, old: str) -> None:
    """A model that writes back what it was shown would replace the picture by the mark."""
    if MARK in text and text.count(MARK) > old.count(MARK) and DATA_URI.search(old):
        problem = f"The new text holds {MARK}, which a read shows in place of a picture in this file."
        raise Failure("bad_arguments", problem, "Use {edit} on the text around the picture, or leave the mark out.")
