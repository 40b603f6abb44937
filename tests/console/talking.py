def converse(agent, *items, subject="ada"):
    """Takes whole items, and returns the ids of the session and of its items."""
    session = agent.post("sessions", {"subject": subject, "name": "support chat"})["id"]
    written = agent.post(f"sessions/{session}/items", {"items": list(items)})["items"]
    return session, [each["id"] for each in written]
