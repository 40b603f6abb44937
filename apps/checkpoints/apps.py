from django.apps import AppConfig


class CheckpointsConfig(AppConfig):
    name = "apps.checkpoints"

    def ready(self) -> None:
        from apps.checkpoints import abandonment, pruning  # noqa: F401  They register jobs.
        from apps.checkpoints.kind import CheckpointKind
        from apps.records import kinds

        kinds.register(CheckpointKind())
