"""Sessions as an agent uses them."""

import json


def said(text, role="user"):
    return {"role": role, "content": text}


class Chat:
    def __init__(self, agent, name="chat", subject="ada", **fields):
        self.agent = agent
        self.id = agent.post("sessions", {"subject": subject, "name": name, **fields})["id"]
        self.path = f"sessions/{self.id}"

    def append(self, *items, run=None, **options):
        sent = [said(each) if isinstance(each, str) else each for each in items]
        return self.agent.post(f"{self.path}/items", {"items": sent, "run": run}, **options).get("items")

    def texts(self):
        return [each["item"]["content"] for each in self.agent.get(f"{self.path}/items")["items"]]

    def pop(self, key=None, **options):
        return self.agent.post(f"{self.path}/pop", headers=key and {"Idempotency-Key": key}, **options)

    def clear(self):
        self.agent.delete(f"{self.path}/items", status=204)

    def end(self):
        self.agent.delete(self.path, status=204)


def names(agent, subject="ada"):
    return [each["name"] for each in agent.post("sessions/search", {"subject": subject})["sessions"]]


def compact(item):
    return json.dumps(item, ensure_ascii=False, separators=(",", ":"))
