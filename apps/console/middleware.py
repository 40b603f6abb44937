from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from apps.tenants.context import in_tenant


class OperatorHostMiddleware:
    """On the bare host, /admin/ is the operator's site, and no page of a tenant exists."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path.startswith("/admin") and not in_tenant():
            request.urlconf = "apps.console.operator.urls"
        return self.get_response(request)
