from typing import Any

from django.core.management.commands import migrate

from apps.vault.routers import VAULT


class Command(migrate.Command):
    """django-tenants replaces `migrate` with a command that knows only the data database."""

    help = "Migrates the vault database."

    def handle(self, *args: Any, **options: Any) -> None:
        super().handle(*args, **{**options, "database": VAULT, "app_label": "vault"})
