from django.apps import AppConfig


class IncidentsConfig(AppConfig):
    name = "apps.incidents"

    def ready(self) -> None:
        # They register journal handlers and jobs.
        from apps.incidents import quarantine, rollback  # noqa: F401
