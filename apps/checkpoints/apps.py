from django.apps import AppConfig


class CheckpointsConfig(AppConfig):
    name = "apps.checkpoints"

    def ready(self) -> None:
        from apps.checkpoints import abandonment  # noqa: F401  It registers a job.
        from apps.checkpoints.kind import CheckpointKind
        from apps.records import kinds

        kinds.register(CheckpointKind())
