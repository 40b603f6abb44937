from django.apps import AppConfig


class RecallConfig(AppConfig):
    name = "apps.recall"

    def ready(self) -> None:
        from apps.recall import housekeeping  # noqa: F401  It registers a job.
