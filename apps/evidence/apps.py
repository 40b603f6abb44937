from django.apps import AppConfig


class EvidenceConfig(AppConfig):
    name = "apps.evidence"

    def ready(self) -> None:
        from apps.evidence import upkeep  # noqa: F401  It registers jobs.
