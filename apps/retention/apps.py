from django.apps import AppConfig


class RetentionConfig(AppConfig):
    name = "apps.retention"

    def ready(self) -> None:
        # They register jobs and journal handlers.
        from apps.retention import expiry, implicit_runs, orphans, policy_changes, staleness, tiering, usage  # noqa: F401
