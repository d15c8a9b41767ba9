"""Calling other people's MCP servers. Import `session` late: the SDK takes a second to load."""
