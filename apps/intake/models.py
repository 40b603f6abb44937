from django.db import models

from apps.core.declarations import Declared, DigestField
from apps.privacy.models import Request


class Filed(Declared):
    """A row that has become a request. It outlives the request's key, so an old list cannot file it again."""

    fingerprint = DigestField(primary_key=True, help_text="Of its type, its date and its identifiers.")
    request = models.ForeignKey(Request, models.CASCADE, related_name="+")

    impersonal = "request"
