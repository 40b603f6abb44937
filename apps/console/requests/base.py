"""What the pages about one request share."""

from collections.abc import Iterable
from functools import cached_property
from uuid import UUID

from django.urls import reverse

from apps.console.extensions import Link
from apps.console.names import short
from apps.console.pages import Page
from apps.console.permissions import Permission
from apps.privacy.models import Request


def url_of(case: Request, page: str = "request") -> str:
    return reverse(f"console:{page}", args=[case.id])


def name_of(case: Request) -> str:
    return f"{case.get_type_display()} request {short(case.id)}"


class OfRequest(Page):
    """The privacy request is `case`, for `request` is Django's."""

    permission = Permission.HANDLE_REQUESTS
    parent = "requests"

    @cached_property
    def case(self) -> Request:
        return self.find(Request.objects.all(), "request_id")

    def crumbs(self) -> list[Link]:
        return [Link(name_of(self.case), url_of(self.case))]

    def cancel_url(self) -> str:
        return url_of(self.case)

    def back_url(self) -> str:
        return url_of(self.case)

    def log_view(self, records: Iterable[UUID] = ()) -> None:
        self.visit.log_view(subject=self.case.sole_subject, records=records, request=self.case.id)
