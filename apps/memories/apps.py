from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "apps.memories"

    def ready(self) -> None:
        from apps.memories import reembedding  # noqa: F401  It registers a job.
        from apps.memories.kind import MemoryKind
        from apps.records import kinds

        kinds.register(MemoryKind())
