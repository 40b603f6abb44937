import pkgutil
from importlib import import_module

from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "apps.console"

    def ready(self) -> None:
        for module in pkgutil.walk_packages([self.path], f"{self.name}."):
            # A URLconf lists the pages, so it has to wait until all of them are registered.
            if not module.name.endswith(".urls"):
                import_module(module.name)
