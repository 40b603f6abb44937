import uuid

from django.db import models
from django.utils import timezone

from apps.core.declarations import Declared, SealedField


class Webhook(Declared):
    """Where one recipient takes its notices."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    recipient = models.CharField(max_length=100, unique=True, help_text="An agent, or another system.")
    everything = models.BooleanField(default=False, help_text="It is told even of what it has not read.")
    endpoint = SealedField(help_text="The URL and the signing secret, under the shared key.")
    added_by = models.CharField(max_length=128)
    added_at = models.DateTimeField(default=timezone.now)

    impersonal = "id recipient everything added_by added_at"


class Topic(models.TextChoices):
    ERASURE = "erasure"
    RECTIFICATION = "rectification"
    RESTRICTION = "restriction"
    RESTRICTION_LIFTED = "restriction_lifted", "Restriction lifted"


class State(models.TextChoices):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"
    WAIVED = "waived"


class Failure(models.TextChoices):
    NO_WEBHOOK = "no_webhook", "It has no webhook"
    ADDRESS = "address", "The address is not allowed"
    UNKNOWN_HOST = "unknown_host", "The host name was not found"
    CONNECTION = "connection", "No connection, or an untrusted certificate"
    TIMEOUT = "timeout", "No answer in time"
    REDIRECT = "redirect", "It answered with a redirect, which is not followed"
    STATUS = "status", "It answered with an error"


class Waiver(models.TextChoices):
    TOLD = "told", "It was told in another way"
    NO_COPY = "no_copy", "It keeps no copy of what it reads"
    IMPOSSIBLE = "impossible", "Telling it is impossible"
    DISPROPORTIONATE = "disproportionate", "Telling it would take disproportionate effort"


class Notice(Declared):
    """What one recipient must be told. It names the person by their opaque id alone."""

    id = models.UUIDField(primary_key=True)
    topic = models.CharField(max_length=20, choices=Topic)
    recipient = models.CharField(max_length=100)
    request_id = models.UUIDField(null=True, db_index=True)
    subject_id = models.UUIDField(null=True, db_index=True)
    whole_subject = models.BooleanField()
    records = models.JSONField(help_text="The ids of the records concerned, beside a whole subject's own.")
    created_at = models.DateTimeField(db_index=True)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    tries = models.IntegerField(default=0, help_text="Since staff last asked for it to be sent.")
    next_at = models.DateTimeField(null=True, help_text="Set while it is pending.")
    failure = models.CharField(max_length=16, choices=Failure, blank=True)
    waiver = models.CharField(max_length=16, choices=Waiver, blank=True)
    waived_by = models.CharField(max_length=128, blank=True)
    settled_at = models.DateTimeField(null=True)

    impersonal = """id topic recipient request_id subject_id whole_subject records created_at state tries
        next_at failure waiver waived_by settled_at"""

    class Meta:
        indexes = [models.Index(fields=["state", "next_at"], name="notice_queue")]


class Attempt(Declared):
    """One line of the delivery log. Nothing of the reply is kept but its status."""

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="attempts")
    at = models.DateTimeField(default=timezone.now)
    status = models.IntegerField(null=True)
    failure = models.CharField(max_length=16, choices=Failure, blank=True)

    impersonal = "notice at status failure"
