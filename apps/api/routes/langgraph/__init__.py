"""Routes that only the LangGraph adapters need. Names travel in bodies, so every one is a POST."""
