"""What pickles and env specs from earlier releases need."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED_INTO_ENV = ("attributes", "batch", "config", "observers", "rewards", "starts", "vector")


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(self.__name__.replace(".", ".env.")), name)


def register() -> None:
    for name in _MOVED_INTO_ENV:
        sys.modules[f"slide_env.{name}"] = _MovedModule(f"slide_env.{name}")
