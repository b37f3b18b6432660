"""A session's tools for an MCP client or an agent framework. Each module needs the extra of its name."""
