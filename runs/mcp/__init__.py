"""Branchline as an MCP server: each agent that the caller may run is a tool."""
