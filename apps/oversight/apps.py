from django.apps import AppConfig


class OversightConfig(AppConfig):
    name = "apps.oversight"

    def ready(self) -> None:
        from apps.oversight import figures, searches  # noqa: F401
