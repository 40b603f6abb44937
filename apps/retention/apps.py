from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "apps.retention"

    def ready(self) -> None:
        from apps.retention import expiry  # noqa: F401  It registers a job.
