"""The MCP server: Gerede as tools for one LLM agent."""
