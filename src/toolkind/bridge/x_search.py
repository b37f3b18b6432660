"""`grok_x_search`: grok searches X, and reports the posts as JSON."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Literal

from pydantic import Field

from toolkind.bridge.envelope import Fields, without_nones
from toolkind.bridge.job import Specialty, Text, TurnRequest, Word
from toolkind.bridge.permissions import X_SEARCH
from toolkind.bridge.program import GrokProgram
from toolkind.tools.schema import Count

_SEARCHING = Specialty("X_SEARCH", X_SEARCH, max_turns=5, timeout_ms=90_000)
MAX_POSTS = 50

DESCRIPTION = f"""\
Have Grok search posts on X ({_SEARCHING.timeout_ms // 1000} s by default). The result is JSON: check `ok`, \
then read `results`, or `text` if that is empty. The filters are instructions to Grok, \
and the results are its account of what it found."""

_ANSWER_FORM = """\
Answer with only a JSON array, an object for each post, with the keys author, time, summary and url_or_id. \
Report only posts that the search returned. If you cannot search X, say so instead."""
_SPELLINGS = {
    "author": ("author", "user", "username", "handle"),
    "time": ("time", "date", "created_at", "timestamp"),
    "summary": ("summary", "text", "content", "body"),
    "url_or_id": ("url_or_id", "url", "id", "post_id", "link"),
}
_MAX_ARRAYS_TRIED = 100


class SearchRequest(TurnRequest):
    query: Text = Field(description="What to look for.")
    mode: Literal["semantic", "keyword"] = Field("semantic", description="By meaning, or by the exact words.")
    limit: Count = Field(5, description=f"The most posts, up to {MAX_POSTS}.")
    from_date: Word | None = Field(None, description="YYYY-MM-DD")
    to_date: Word | None = Field(None, description="YYYY-MM-DD")
    usernames: list[Word] | None = Field(None, description="Only posts by these accounts.")


def x_search(request: SearchRequest, program: GrokProgram, cwd: str) -> Fields:
    limit = min(max(request.limit, 1), MAX_POSTS)
    search = request.model_dump(include={"query", "mode", "from_date", "to_date", "usernames"})
    search = without_nones(search) | {"limit": limit}
    terms = "\n".join(f"{name}: {value}" for name, value in search.items())
    prompt = f"Search X with your X search tool.\n\n{terms}\n\n{_ANSWER_FORM}"
    transcript, fields = _SEARCHING.run(request, program, cwd, prompt)
    fields["meta"] |= search
    return fields | {"results": _posts_in(transcript.text)[:limit]}


def _posts_in(answer: str) -> list[dict[str, str]]:
    """Read the first array of posts: bare, fenced, amid prose or inside an object."""
    for start in islice(re.finditer(r"\[\s*\{", answer), _MAX_ARRAYS_TRIED):
        with suppress(ValueError, RecursionError):
            items, _ = json.JSONDecoder().raw_decode(answer, start.start())
            posts = [_post(item) for item in items if isinstance(item, dict)]
            if usable := [post for post in posts if any(post.values())]:
                return usable
    return []


def _post(item: Fields) -> dict[str, str]:
    values = {key: str(value) for key, value in item.items() if isinstance(value, str | int | float)}
    return {field: next(filter(None, map(values.get, keys)), "") for field, keys in _SPELLINGS.items()}
