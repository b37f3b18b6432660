"""MCP in both directions: `server.py` serves a session's tools, and `client.py` brings in another server's.

`running.py` holds one served call while it runs and asks.
"""

from toolkind.integrations.mcp.client import tools_from
from toolkind.integrations.mcp.server import create_server, serve_stdio

__all__ = ["create_server", "serve_stdio", "tools_from"]
