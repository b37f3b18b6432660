"""Find the posts in a model's answer, wherever it put the JSON."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

_SPELLINGS = {
    "author": ("author", "user", "username", "handle"),
    "time": ("time", "date", "created_at", "timestamp"),
    "summary": ("summary", "text", "content", "body"),
    "url_or_id": ("url_or_id", "url", "id", "post_id", "link"),
}
_ARRAY_OF_OBJECTS = re.compile(r"\[\s*\{")
_MAX_ARRAYS_TRIED = 100


def posts_in(answer: str) -> list[dict[str, str]]:
    """Read the first array of posts: bare, fenced, amid prose or inside an object."""
    for start in islice(_ARRAY_OF_OBJECTS.finditer(answer), _MAX_ARRAYS_TRIED):
        with suppress(ValueError, RecursionError):
            items, _ = json.JSONDecoder().raw_decode(answer, start.start())
            posts = [_post(item) for item in items if isinstance(item, dict)]
            if usable := [post for post in posts if any(post.values())]:
                return usable
    return []


def _post(item: dict[str, Any]) -> dict[str, str]:
    values = {key: str(value) for key, value in item.items() if isinstance(value, str | int | float)}
    return {field: next(filter(None, map(values.get, keys)), "") for field, keys in _SPELLINGS.items()}
