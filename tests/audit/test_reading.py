from uuid import uuid4


def test_the_api_lists_a_records_events_a_page_at_a_time(agent, make_agent, outsider):
    memory = agent.remember("Ada likes tea.")
    agent.remember("Bob likes coffee.", "bob")
    agent.search("tea")
    auditor, path = make_agent("siem", ["audit"]), f"audit-events?record={memory['id']}"
    first = auditor.get(f"{path}&limit=1")
    second = auditor.get(f"{path}&limit=1&cursor={first['next_cursor']}")
    written, read = first["events"] + second["events"]
    assert (written["run"], written["actor"]) == (memory["run"], "agent:assistant")
    assert (read["records"], second["next_cursor"]) == ([memory["id"]], None)
    assert "tea" not in str(auditor.get("audit-events"))
    assert outsider.get(path)["events"] == auditor.get(f"audit-events?record={uuid4()}")["events"] == []
    assert auditor.get("audit-events?record=", status=400)["field"] == "record"
    agent.get(path, status=403)
