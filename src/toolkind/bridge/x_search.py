"""`grok_x_search`: grok searches X, and reports the posts as JSON."""

from typing import Literal

from pydantic import Field

from toolkind.bridge.envelope import Fields, without_nones
from toolkind.bridge.job import Common, Text, Word, report
from toolkind.bridge.permissions import X_SEARCH, Permission
from toolkind.bridge.posts import posts_in
from toolkind.bridge.program import GrokProgram
from toolkind.tools.schema import Count

TIMEOUT_MS = 90_000
MAX_TURNS = 5
MAX_POSTS = 50

DESCRIPTION = f"""\
Have Grok search posts on X ({TIMEOUT_MS // 1000} s by default). The result is JSON: check `ok`, then read `results`, \
or `text` if that is empty. The filters are instructions to Grok, and the results are its account of what it found."""

_ANSWER_FORM = """\
Answer with only a JSON array, an object for each post, with the keys author, time, summary and url_or_id. \
Report only posts that the search returned. If you cannot search X, say so instead."""


class SearchRequest(Common):
    query: Text = Field(description="What to look for.")
    mode: Literal["semantic", "keyword"] = Field("semantic", description="By meaning, or by the exact words.")
    limit: Count = Field(5, description=f"The most posts, up to {MAX_POSTS}.")
    from_date: Word | None = Field(None, description="YYYY-MM-DD")
    to_date: Word | None = Field(None, description="YYYY-MM-DD")
    usernames: list[Word] | None = Field(None, description="Only posts by these accounts.")


def x_search(request: SearchRequest, program: GrokProgram, cwd: str) -> Fields:
    settings = program.settings
    tools = settings.names("X_SEARCH_TOOLS", X_SEARCH.tools)
    permission = Permission(X_SEARCH._replace(tools=tools))
    limit = min(max(request.limit, 1), MAX_POSTS)
    search = request.model_dump(include={"query", "mode", "from_date", "to_date", "usernames"})
    search = without_nones(search) | {"limit": limit}
    terms = "\n".join(f"{name}: {value}" for name, value in search.items())
    prompt = f"Search X with your X search tool.\n\n{terms}\n\n{_ANSWER_FORM}"
    max_turns = settings.count("X_SEARCH_MAX_TURNS", MAX_TURNS)
    turn = request.turn(prompt, permission, cwd, max_turns, settings.count("X_SEARCH_TIMEOUT_MS", TIMEOUT_MS))
    transcript = program.converse(turn)

    meta = search | {"max_turns": max_turns, "tools_allowlist": tools}
    return report(request, permission, turn, transcript, meta) | {"results": posts_in(transcript.text)[:limit]}
