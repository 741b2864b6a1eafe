"""Imports the files and modules named in `plugins`, and locates errors in them."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.registry import (
    FILE_PLUGIN_PREFIX,
    REGISTERED,
    Key,
    is_built_in,
    load_entry_points,
)
from navsim.plugins.imports import file_of, source_files


@dataclass(frozen=True)
class Plugin:
    """A file or a module named in `plugins`, with the local modules that it imported."""

    name: str  # a file name ending in .py, or a dotted module name
    root: Path  # the folder that it is imported from
    sources: dict[str, bytes]  # by path under `root`, as they were when imported

    @property
    def files(self) -> set[Path]:
        return {self.root / path for path in self.sources}

    @property
    def modules(self) -> list[str]:
        """The names under which its files are loaded."""
        files = self.files
        return [name for name, module in list(sys.modules.items()) if file_of(module) in files]

    @property
    def module(self) -> ModuleType:
        if self.name.endswith(".py"):
            return sys.modules[_module_name(Path(self.name))]
        return sys.modules[self.name]

    def is_current_in(self, root: Path) -> bool:
        """Return whether the plugin's files under `root` are still as they were when imported."""
        files = {root / path: code for path, code in self.sources.items()}
        return all(file.is_file() and file.read_bytes() == code for file, code in files.items())


_loaded: dict[str, Plugin] = {}
_built_in: dict[Key, type] = {}
_classes: dict[str, dict[Key, type]] = {}  # what each loaded plugin registered


def loaded_plugins() -> list[Plugin]:
    """Return the plugins that this process has loaded."""
    return list(_loaded.values())


def load_plugins(entries: Iterable[str], root: Path | None = None) -> list[Plugin]:
    """Import each file or module: from `root` if given, else from where the entry says.

    Those in a `root` have been in use before, so they keep a name that navsim has taken since.
    """
    places = [_locate(entry, root) for entry in entries]
    names = [name for name, _ in places]
    repeated = [name for name in names if names.count(name) > 1]
    if repeated:
        raise ConfigError(f"Two plugins are called {repeated[0]}. Rename or drop one.")
    if not places:
        return []
    load_entry_points()  # first, so that a clash of names points at the user's line
    # These may take names from plugins that earlier runs of this process had.
    free = {key for name, classes in _classes.items() if name not in names for key in classes}
    if root:
        built_in = {key: cls for key, cls in REGISTERED.items() if is_built_in(cls)}
        free |= built_in.keys()
        _built_in.update(built_in)
    set_aside = {key: REGISTERED.pop(key) for key in list(REGISTERED) if key in free}
    try:
        return [_load(name, folder) for name, folder in places]
    finally:
        REGISTERED.update(set_aside | REGISTERED)


def restore_built_in() -> None:
    """Take back the names that a saved run's plugins took from navsim's own classes."""
    REGISTERED.update(_built_in)


def forget(plugin: Plugin) -> None:
    """Drop its modules and its classes, so that the next import reads the files again."""
    modules = _loaded.pop(plugin.name).modules
    for key, cls in _classes.pop(plugin.name).items():
        if REGISTERED.get(key) is cls:
            del REGISTERED[key]
    for name in modules:
        del sys.modules[name]


def plugin_of(cls: type) -> Plugin | None:
    """Return the loaded plugin that registered a class."""
    for name, classes in _classes.items():
        if cls in classes.values():
            return _loaded[name]
    return None


def plugin_roots() -> list[Path]:
    return [plugin.root for plugin in _loaded.values()]


def _locate(entry: str, root: Path | None) -> tuple[str, Path]:
    """Return the name of the plugin that an entry stands for, and the folder to import it from."""
    if entry.endswith(".py"):
        path = root / Path(entry).name if root else user_path(entry).absolute()
        if not path.is_file():
            raise ConfigError(f"The plugin {path} does not exist. Check the path in plugins.")
        return path.name, path.parent
    package = entry.partition(".")[0]
    folders = [root] if root else [Path.cwd(), *map(Path, sys.path)]
    for folder in folders:
        if (folder / f"{package}.py").is_file() or (folder / package).is_dir():
            return entry, folder.absolute()
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or spec.origin is None:
        raise ConfigError(f"The plugin '{entry}' is neither a .py file nor an importable module.")
    folder = Path(spec.origin).parent
    is_package = bool(spec.submodule_search_locations)
    return entry, folder.parent if is_package else folder


def _load(name: str, root: Path) -> Plugin:
    """Import a plugin and record what it registers, unless it is loaded and unchanged."""
    known = _loaded.get(name)
    if known:
        if known.is_current_in(root):
            REGISTERED.update(_classes[name])
            return known
        forget(known)
    before = dict(REGISTERED)
    module = _import_from(root, name)
    taken = {file for other in loaded_plugins() for file in other.files}
    sources = {
        file.relative_to(root).as_posix(): file.read_bytes()
        for file in source_files(module, root, taken)
        if root in file.parents
    }
    _loaded[name] = Plugin(name, root, sources)
    new = {key: cls for key, cls in REGISTERED.items() if before.get(key) is not cls}
    _classes[name] = {key: cls for key, cls in new.items() if not is_built_in(cls)}
    return _loaded[name]


def _import_from(root: Path, name: str) -> ModuleType:
    """Import a file or a module, with `root` on the path meanwhile."""
    is_file = name.endswith(".py")
    # Last on the path, a user's random.py cannot shadow a library; a module's folder must lead.
    sys.path.insert(len(sys.path) if is_file else 0, str(root))
    dont_write_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # bytecode can outlive an edit
    try:
        importlib.invalidate_caches()
        if is_file:
            return _import_file(root / name)
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise ConfigError(f"The plugin {name} failed: {locate_error(error, [root])}") from error
    finally:
        sys.dont_write_bytecode = dont_write_bytecode
        sys.path.remove(str(root))


def _module_name(path: Path) -> str:
    """Return a name under which a plugin called tasks.py or test.py replaces no other module."""
    return FILE_PLUGIN_PREFIX + path.stem.replace(".", "_")


def _import_file(path: Path) -> ModuleType:
    module = ModuleType(_module_name(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


NAVSIM = Path(__file__).parents[1]


def locate_error(error: BaseException, roots: Sequence[Path]) -> str:
    """Return the exception, with the innermost line of the user's own code under `roots`."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}, `{(error.text or '').strip()}`: {error.msg}"
    message = str(error) if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
    message = " ".join(message.split())
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        is_library = NAVSIM in path.parents or "site-packages" in path.parts
        if not is_library and any(root in path.parents for root in roots):
            return f"{path}, line {frame.lineno}, `{frame.line}`: {message}"
    return message
