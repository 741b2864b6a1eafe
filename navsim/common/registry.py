"""Names for the classes that configs refer to."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, distribution, entry_points
from inspect import signature
from typing import Any, Generic, TypeVar

from navsim.common.errors import ConfigError, suggest

T = TypeVar("T")
C = TypeVar("C", bound=type)

DISTRIBUTION = "navsim-lab"
ENTRY_POINT_GROUP = "navsim.plugins"
FILE_PLUGIN_PREFIX = "navsim_plugin_"  # of the module that a .py file in `plugins` becomes

Key = tuple[str, str]  # what a class is, such as "task", and its name
REGISTERED: dict[Key, Any] = {}


def check_name(name: str, what: str) -> None:
    """Refuse a name that could not serve as a config key, a CSV column and a W&B key."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,47}", name):
        raise ConfigError(
            f"{name!r} cannot name a {what}. Use up to 48 letters, digits and underscores."
        )


@cache
def load_entry_points() -> None:
    """Import the installed plugins, among them navsim's own terms and tasks."""
    for entry in _entry_points():
        _load(entry)


def installed_packages() -> set[str]:
    """Return the top-level packages of the installed plugins."""
    return {entry.module.partition(".")[0] for entry in _entry_points()}


def built_in_modules() -> list[str]:
    """Return the modules of the built-in terms and tasks."""
    return [entry.module for entry in _own_entry_points()]


@cache
def built_in_packages() -> set[str]:
    """Return the top-level packages that come with navsim."""
    return {"navsim", *(module.partition(".")[0] for module in built_in_modules())}


def is_built_in(cls: type) -> bool:
    return cls.__module__.partition(".")[0] in built_in_packages()


@cache
def _entry_points() -> list[EntryPoint]:
    """Return the installed plugins' entry points: navsim's own first, and of those the terms."""
    entries = entry_points(group=ENTRY_POINT_GROUP)
    return sorted(entries, key=lambda entry: (not _is_own(entry), entry.name))


@cache
def _own_entry_points() -> list[EntryPoint]:
    return list(distribution(DISTRIBUTION).entry_points.select(group=ENTRY_POINT_GROUP))


def _is_own(entry: EntryPoint) -> bool:
    return entry in _own_entry_points()


def _load(entry: EntryPoint) -> None:
    try:
        entry.load()
    except Exception as error:
        if isinstance(error, ConfigError) and _is_own(entry):  # the user took one of its names
            raise
        raise ConfigError(
            f"The installed plugin '{entry.value}' failed to load: {error!r}. Fix or uninstall it."
        ) from error


class Registry(Mapping[str, type[T]], Generic[T]):
    """Subclasses of one base by name, those of installed plugins included."""

    def __init__(self, what: str, base: type, built_in: Sequence[str] = ()) -> None:
        """Create a registry of the subclasses of `base`.

        Args:
            what: What messages call such a class, such as "task".
            base: The class that all must derive from.
            built_in: Modules that register some, and are imported only when needed.
        """
        self.what = what
        self._base = base
        self._built_in = built_in

    def register(self, name: str) -> Callable[[C], C]:
        """Return a class decorator that registers its class under `name`."""
        check_name(name, self.what)

        def add(cls: C) -> C:
            self._load_built_in()  # so that a clash of names points at the user's line
            flaw = self._flaw_of(cls)
            if flaw:
                raise ConfigError(f"The {self.what} '{name}' must {flaw}.")
            # The same class may come again, from a notebook cell, an edit or a second import.
            taken = REGISTERED.get((self.what, name), cls)
            if _full_name(taken) != _full_name(cls):
                raise ConfigError(
                    f"The {self.what} name '{name}' is taken by {_full_name(taken)}. "
                    "Choose another."
                )
            REGISTERED[self.what, name] = cls
            return cls

        return add

    def find(self, name: str) -> type[T]:
        """Return the class of that name, or raise a ConfigError that suggests another."""
        if name not in self:
            fix = f"{suggest(name, self)} For your own, use plugins=[FILE.py]."
            raise ConfigError(f"Unknown {self.what} '{name}'. {fix}")
        return self[name]

    def __getitem__(self, name: str) -> type[T]:
        """Return the class of that name.

        It imports plugins only until one has the name, so that a term needs no simulator.
        """
        self._load_built_in()
        for entry in _entry_points():
            if (self.what, name) not in REGISTERED:
                _load(entry)
        cls: type[T] = REGISTERED[self.what, name]
        return cls

    def __iter__(self) -> Iterator[str]:
        self._load_built_in()
        load_entry_points()
        return iter([name for what, name in REGISTERED if what == self.what])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _load_built_in(self) -> None:
        for module in self._built_in:
            import_module(module)

    def _flaw_of(self, cls: Any) -> str | None:
        """Return why config could not build the class, in words that follow "must", or None."""
        if not (isinstance(cls, type) and issubclass(cls, self._base)):
            return f"subclass {self._base.__name__}"
        lacking = getattr(cls, "__abstractmethods__", None)
        if lacking:
            return f"define {', '.join(sorted(lacking))}"
        if not is_dataclass(cls):
            try:
                signature(cls).bind()
            except TypeError:
                return "have no __init__ that needs arguments. Parameters are dataclass fields"
        return None


def summary_line(cls: type) -> str:
    """Return the first line of a class's own docstring."""
    doc = (cls.__doc__ or "").strip()
    generated = doc.startswith(f"{cls.__name__}(")  # a dataclass without one gets its signature
    return "" if generated else doc.partition("\n")[0]


def _full_name(cls: type) -> str:
    return f"{cls.__module__.removeprefix(FILE_PLUGIN_PREFIX)}.{cls.__qualname__}"
