"""A user's own network, reward or curriculum: a callable, or the text `module:name`."""

import contextlib
import functools
import importlib
import inspect
import operator
import re
import reprlib
import sys
from collections.abc import Callable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slide_agents._utils.messages import spell, spell_setting
from slide_env import Board, notation
from slide_env._utils.checks import refuse
from slide_env.rules import Shape, Tiles

Hook: TypeAlias = str | Callable[..., Any]
HOOKS = ("network", "reward", "curriculum")
IMPORTABLE = re.compile(r"\w[\w.-]*:\w[\w.]*")
_RAISED_BY = "This was raised by the"


def is_hook(value: object) -> bool:
    return callable(value) or (isinstance(value, str) and ":" in value)


def among(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: settings[name] for name in HOOKS if is_hook(settings.get(name))}


def name_of(hook: Any) -> str:
    """What a run stores for its reader. Brackets mark one that its bare name would not give."""
    if isinstance(hook, str):
        return hook
    if isinstance(hook, functools.partial):
        keywords = (f"{key}={_plain(value)}" for key, value in sorted(hook.keywords.items()))
        return f"{name_of(hook.func)}({', '.join([*map(_plain, hook.args), *keywords])})"
    if inspect.ismethod(hook):
        return f"{name_of(hook.__self__)}.{hook.__name__}"
    if hasattr(hook, "__qualname__"):
        return f"{hook.__module__}:{hook.__qualname__}"
    return f"{name_of(type(hook))}()"


def _plain(value: object) -> str:
    if value is None or isinstance(value, Real | str):
        return repr(value) if isinstance(value, str) else str(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_plain, value))}]"
    return str(getattr(value, "__name__", type(value).__name__))


def is_found_by_name(hook: Hook) -> bool:
    module, _, name = name_of(hook).partition(":")
    return isinstance(hook, str) or getattr(sys.modules.get(module), name, None) is hook


def may_be(hook: Hook, stored: str) -> bool:
    """Code moves between modules, as from a notebook to a file, so only its own name counts."""
    module, _, name = stored.partition(":")
    if name.endswith("<lambda>") or getattr(sys.modules.get(module), name, None) is hook:
        return True
    own = name.rpartition("<locals>.")[2]
    if name_of(hook).partition(":")[2].rpartition("<locals>.")[2] == own:
        return True
    # The user's text may name the very partial or instance that was first given as an object.
    return isinstance(hook, str) and "(" in own and may_be(UserCode("hook", hook).function, stored)


def is_same(value: Any, stored: str) -> bool:
    return may_be(value, stored) if is_hook(value) and is_hook(stored) else bool(value == stored)


def left_to_give(stored: dict[str, Any], given: dict[str, Any], owner: str) -> dict[str, Any]:
    """`stored` without the code that it names. `given` must replace each of those."""
    for name in (named := among(stored)):
        if name not in given:
            raise missing(name, stored[name], owner)
    return {name: value for name, value in stored.items() if name not in named}


def missing(option: str, stored: str, owner: str) -> ValueError:
    """The refusal to run what a stored file names."""
    can_import = IMPORTABLE.fullmatch(stored) and not stored.startswith("__main__:")
    how = spell_setting(option, stored if can_import else "module:name")
    return ValueError(
        f"{owner} was trained with your own {option}, {stored!r}. Opening a run never imports "
        f"code, so give it again as {how}"
    )


class UserCode:
    """Calls a hook, and says whose it is when something goes wrong."""

    def __init__(self, option: str, hook: Hook) -> None:
        self.label = f"{option} {name_of(hook)}"
        self.function: Any = hook if callable(hook) else self._imported(option, hook)

    def __call__(self, *arguments: Any) -> Any:
        with self.running():
            return self.function(*arguments)

    @contextlib.contextmanager
    def running(self, given: str = "") -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"{_RAISED_BY} {self.label}{given and f', which was given {given}'}.")
            raise

    def returned(self, what: str, expected: str) -> ValueError:
        return ValueError(f"{self.label} returned {what}, and must return {expected}")

    def numbers(
        self, returned: Any, tiles: Tiles, shape: Shape, about: str = ""
    ) -> NDArray[np.float64]:
        """What it returned for `tiles`, which must be a finite number for each."""
        try:
            array = np.asarray(returned)
        except (TypeError, ValueError, RuntimeError):  # ragged, or a tensor NumPy cannot read
            expected = "numbers that NumPy can read: use .detach().cpu() on a tensor"
            raise self.returned(describe(returned), expected) from None
        if array.shape != (len(tiles),) or array.dtype.kind not in "biuf":
            expected = f"one number for each board, in an array of shape ({len(tiles)},)"
            raise self.returned(describe(returned), expected)
        array = array.astype(np.float64)
        if not (finite := np.abs(array) < 1e30).all():
            row = finite.argmin()
            bad = "NaN" if np.isnan(array[row]) else array[row]
            board = notation.one_line(Board(tiles[row], shape))
            raise self.returned(f"{bad} for {about}{board}", "finite numbers")
        return array

    def _imported(self, option: str, text: object) -> Any:
        if not isinstance(text, str) or not IMPORTABLE.fullmatch(text):
            raise refuse(spell(option), "a class or function, or its module:name", text)
        module, _, name = text.partition(":")
        module = module.removesuffix(".py")
        # The current folder comes first for this import, and last for any that the code makes.
        here = str(Path.cwd())
        sys.path[:] = [here, *sys.path, *[here] * (here not in sys.path)]
        importlib.invalidate_caches()
        try:
            with self.running():
                imported = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise ValueError(
                f"{spell(option)}: there is no module {module!r}, in this folder or installed"
            ) from None
        finally:
            sys.path.remove(here)
        try:
            found = operator.attrgetter(name)(imported)
        except AttributeError:
            raise ValueError(f"{spell(option)}: module {module!r} has no {name!r}") from None
        if not callable(found):
            raise refuse(f"{spell(option)} {text}", "a class or function", found)
        return found


def is_from_user_code(error: BaseException) -> bool:
    return any(note.startswith(_RAISED_BY) for note in getattr(error, "__notes__", ()))


def describe(value: Any) -> str:
    """A wrong answer, in a few words."""
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"{value.dtype} of shape {tuple(value.shape)}"
    if isinstance(value, tuple) and 0 < len(value) < 5:
        return f"({', '.join(map(describe, value))})"
    return reprlib.repr(value)
