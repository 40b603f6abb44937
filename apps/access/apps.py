from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "apps.access"

    def ready(self) -> None:
        from apps.access import api_keys, provisioning, staff  # noqa: F401  They register journal handlers.
