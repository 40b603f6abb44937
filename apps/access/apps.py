from django.apps import AppConfig


class AccessConfig(AppConfig):
    name = "apps.access"

    def ready(self) -> None:
        # They register journal handlers and signal receivers.
        from apps.access import api_keys, provisioning, sign_in, staff  # noqa: F401
