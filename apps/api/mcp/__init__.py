"""The Model Context Protocol at `/mcp`: streamable HTTP, stateless, and always answered with plain JSON."""
