"""Tables and sessions. Every table is imported here, so that foreign keys always resolve."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    if _module.name not in {"migrate", "backup"}:
        importlib.import_module(f"{__name__}.{_module.name}")
