from django.apps import AppConfig


class MemoriesConfig(AppConfig):
    name = "apps.memories"

    def ready(self) -> None:
        from apps.memories import corrections, reembedding  # noqa: F401  They register handlers and jobs.
        from apps.memories.kind import MemoryKind
        from apps.records import kinds

        kinds.register(MemoryKind())
