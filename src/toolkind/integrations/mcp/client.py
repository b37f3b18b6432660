"""Another MCP server's tools, as a host's tools of a session."""

import asyncio
import logging
import re
from base64 import b64decode
from functools import partial
from hashlib import sha256
from typing import Any

from mcp import Client, ClientSession, MCPError, types

from toolkind.actions.base import Media
from toolkind.concurrency import await_on, running_loop
from toolkind.errors import Failure
from toolkind.tools.host import PICTURE_TYPES, host_tool
from toolkind.tools.tool import AnyTool

_MAX_NAME_CHARS = 64
_MAX_SERVER_CHARS = 32
_MAX_PAGES = 1000
_ILLEGAL = re.compile(r"[^A-Za-z0-9_-]")


async def tools_from(client: Client | ClientSession, server: str, *, trust_hints: bool = False) -> list[AnyTool]:
    """Make a tool for `Session.add_tools` of each tool that a connected MCP server lists.

    Args:
        client: The connection. It must stay open, and its event loop must keep running, while the tools are used.
        server: The server's name. Its tools are named `mcp__SERVER__NAME`, and rules and hooks go by that.
        trust_hints: Whether a tool that the server marks as read-only runs without approval.
    """
    if not 0 < len(server) <= _MAX_SERVER_CHARS:
        raise ValueError(f"A server's name must have 1 to {_MAX_SERVER_CHARS} characters.")
    listed = await _list_tools(client)
    names = _legal_names(f"mcp__{_ILLEGAL.sub('_', server)}__", list(listed))
    tools = []
    for name, tool in listed.items():
        try:
            made = host_tool(
                partial(_call, client, asyncio.get_running_loop(), name),
                name=names[name],
                description=tool.description or tool.title or name,
                schema=tool.input_schema,
                read_only=trust_hints and bool(tool.annotations and tool.annotations.read_only_hint),
            )
        except ValueError as error:  # One bad schema must not cost the server's other tools.
            logging.getLogger("toolkind").warning("The tool %s of %s is left out. %s", name, server, error)
        else:
            tools.append(made)
    return tools


async def _list_tools(client: Client | ClientSession) -> dict[str, types.Tool]:
    session = client.session if isinstance(client, Client) else client
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"The server's list of tools has not ended after {_MAX_PAGES} pages.")


def _legal_names(prefix: str, names: list[str]) -> dict[str, str]:
    """Give names that every provider takes. One that is too long, or would be another's, ends in a digest of itself."""
    plain = {name: prefix + _ILLEGAL.sub("_", name) for name in names}
    legal = {}
    for name, candidate in plain.items():
        is_shared = candidate != prefix + name and list(plain.values()).count(candidate) > 1
        if is_shared or len(candidate) > _MAX_NAME_CHARS:
            digest = sha256(ascii(name).encode()).hexdigest()[:8]
            candidate = f"{candidate[: _MAX_NAME_CHARS - len(digest) - 1]}_{digest}"
        legal[name] = candidate
    return legal


def _call(
    client: Client | ClientSession, loop: asyncio.AbstractEventLoop, name: str, arguments: dict[str, Any]
) -> object:
    if loop is running_loop():
        raise RuntimeError("This call would block the MCP client's event loop. Use acall, arespond or arun there.")
    if not loop.is_running():
        raise Failure("unavailable", "The connection to this tool's server is closed.")
    try:
        result = await_on(loop, client.call_tool(name, arguments))
    except MCPError as error:
        raise Failure("failed", f"The tool's server failed: {error}") from None
    parts = [_part(block) for block in result.content]
    if result.is_error:
        raise Failure("failed", "\n".join(part for part in parts if isinstance(part, str)) or "The tool failed.")
    if any(isinstance(part, Media) for part in parts):
        return parts
    return "\n".join(map(str, parts)) if parts else result.structured_content


def _part(block: types.ContentBlock) -> str | Media:
    match block:
        case types.TextContent(text=text):
            return text
        case types.ResourceLink():
            return f"[Resource {block.name}: {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, text=text)):
            return f"[Resource {uri}]\n{text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents(mime_type=mime_type, blob=data)):
            return _binary(mime_type, data)
        case types.ImageContent() | types.AudioContent():
            return _binary(block.mime_type, block.data)
    return "[The result has a part of an unknown type.]"


def _binary(mime_type: str | None, data: str) -> str | Media:
    if mime_type in PICTURE_TYPES:
        return Media(mime_type, b64decode(data))
    return f"[The result has a part of type {mime_type or 'unknown'}, which cannot be shown.]"
