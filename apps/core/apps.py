from django.apps import AppConfig
from django.core import checks


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        from apps.core import lookups  # noqa: F401  It registers one.
        from apps.core.declarations import check_declarations

        checks.register(check_declarations, checks.Tags.models)
