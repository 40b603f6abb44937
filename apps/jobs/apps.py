from importlib import import_module

from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "apps.jobs"

    def ready(self) -> None:
        # Web processes and commands send tasks too, through the project's Celery app.
        import_module("memory_platform.celery")
