"""Calling the routes under /v1/langgraph without a graph."""

import base64
from uuid import UUID


def ident(number):
    return str(UUID(int=number))


def value(text, channel="notes"):
    return {"channel": channel, "type": "bytes", "data": base64.b64encode(text.encode()).decode()}


def state(number, parent=None, text="hello", **fields):
    header = {"channel_versions": {"notes": 1}}
    return {
        "id": ident(number),
        "parent": parent and ident(parent),
        "header": header,
        "values": [value(text)],
        **fields,
    }


def writes(number, text="pending", task="task", index=0):
    return {"id": ident(number), "task": task, "indexes": [index], "values": [value(text)]}


def send(agent, *parts, status=204, subject="ada", **fields):
    body = {
        "checkpoints": [each for each in parts if "header" in each],
        "writes": [each for each in parts if "task" in each],
    }
    return agent.post(
        "langgraph/checkpoints", {"thread": "chat", "subject": subject, **body, **fields}, status=status
    )


def listed(agent, **fields):
    return agent.post("langgraph/checkpoints/search", {"thread": "chat", **fields})["checkpoints"]


def texts(values):
    return [base64.b64decode(each["data"]).decode() for each in values]
