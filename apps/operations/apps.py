from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "apps.operations"

    def ready(self) -> None:
        # They register journal handlers and jobs.
        from apps.operations import retirement, rotation, sign_ins, trimming  # noqa: F401
