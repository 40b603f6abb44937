from django.db import models

from apps.vault.models import BaseEntry


class Applied(BaseEntry):
    """The data's copy of a journal entry, kept in the transaction that applied it."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["number"], name="applied_number_once")]
