from django.apps import AppConfig


class RecallConfig(AppConfig):
    name = "apps.recall"

    def ready(self) -> None:
        from apps.recall import consolidation, housekeeping  # noqa: F401  They register jobs.
