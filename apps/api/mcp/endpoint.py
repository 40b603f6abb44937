from typing import Any

from django.conf import settings
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api import problems
from apps.api.mcp import protocol
from apps.api.mcp.tools import Tool
from apps.api.routes.base import READ, Route
from apps.core import encoding
from apps.core.encoding import Document
from apps.core.errors import Forbidden, Invalid


class Endpoint(Route):
    """A `Route`, so that keys, limits and the log of refusals are the API's own."""

    scopes = {"POST": READ}
    schema = None

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        # The protocol demands this, against a web page that rebinds its own name to this server.
        if request.headers.get("Origin") not in (None, *settings.MCP_ORIGINS):
            raise Forbidden("This origin is not in MEMORY_PLATFORM_MCP_ORIGINS.", code="origin_refused")
        super().initial(request, *args, **kwargs)
        if self.caller.confined_to is None:
            raise Forbidden("MCP takes only a token, or a key confined to one subject.", code="not_confined")

    def post(self, request: Request) -> Response:
        try:
            message = request.data
        except Invalid as error:
            self._logged(error)
            answer = protocol.refused(protocol.Refusal(protocol.PARSE_ERROR, error.detail))
        else:
            answer = protocol.answer(message, request.headers, self._run_tool)
        return Response(answer.body, answer.status)

    def _run_tool(self, tool: Tool, arguments: Document) -> Document:
        try:
            result = tool.call(self.caller, arguments, self.run())
        except Exception as error:
            # A result rather than a protocol error, so that the model reads it and can do better.
            return {"content": [{"type": "text", "text": self._logged(error)}], "isError": True}
        text = encoding.encode(result).decode()
        return {"content": [{"type": "text", "text": text}], "structuredContent": result, "isError": False}

    def _logged(self, error: Exception) -> str:
        problem = encoding.decode(problems.handle(error, self.get_exception_handler_context()).content)
        return f"{problem['detail']} ({problem['code']})"
