"""The user's code that a run depends on: its hashes, and its way into a worker process."""

import hashlib
import io
import pickle
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass
from typing import Any, Self

import cloudpickle

from navsim.common.errors import ConfigError
from navsim.common.registry import REGISTERED, Key, installed_packages
from navsim.plugins.fingerprint import fingerprint
from navsim.plugins.imports import module_hashes, user_modules
from navsim.plugins.loading import Plugin, load_plugins, plugin_of


@dataclass(frozen=True)
class UserCode:
    plugins: tuple[Plugin, ...]
    classes: Mapping[Key, type]  # those that the caller's script or notebook registered
    fingerprints: Mapping[str, str]  # of those, as they were when the config was read
    modules: Mapping[str, str]  # hashes of the user's other modules, which any of that imports

    @classmethod
    def of(cls, plugins: Sequence[Plugin], used: Mapping[Key, type]) -> Self:
        """Collect the user's code behind these plugins and the registered classes that are used."""
        installed = {"navsim", *installed_packages()}  # their versions are recorded instead
        classes = {
            key: kind
            for key, kind in used.items()
            if kind.__module__.partition(".")[0] not in installed and not plugin_of(kind)
        }
        digests = {}
        imported: set[str] = set()
        for key, kind in classes.items():
            digest, modules = fingerprint(kind, kind.__module__)
            digests[" ".join(key)] = digest
            imported |= modules
        imported |= {kind.__module__ for kind in used.values() if kind not in classes.values()}
        imported |= {name for plugin in plugins for name in plugin.modules}
        covered = {file.resolve() for plugin in plugins for file in plugin.files}
        files = {name: file for name, file in user_modules(imported).items() if file not in covered}
        return cls(tuple(plugins), classes, digests, module_hashes(files))

    @property
    def sources(self) -> dict[str, bytes]:
        return {path: code for plugin in self.plugins for path, code in plugin.sources.items()}

    def hashes(self) -> dict[str, dict[str, str]]:
        plugins = {path: hashlib.sha256(code).hexdigest() for path, code in self.sources.items()}
        return {"plugins": plugins, "classes": dict(self.fingerprints), "modules": {**self.modules}}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the code so that unpickling registers it in that process."""
        names: dict[str, Any] = {}
        for kind in self.classes.values():
            names |= _globals_in_annotations(kind)
        try:
            classes = io.BytesIO()
            _Pickler(classes).dump((self.classes, names))
        except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
            raise ConfigError(
                f"The {', '.join(self.fingerprints)} cannot be sent to a worker ({error}). "
                "Move it to a file, and name that in plugins."
            ) from None
        return _install, (self.plugins, classes.getvalue(), self.fingerprints, self.modules)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        # A dataclass's fields must still hold the one MISSING, or they seem to have defaults.
        if value is MISSING:
            return pkgutil.resolve_name, ("dataclasses:MISSING",)
        return super().reducer_override(value)


def _install(
    plugins: tuple[Plugin, ...],
    pickled: bytes,
    fingerprints: Mapping[str, str],
    modules: Mapping[str, str],
) -> UserCode:
    """Load the plugins and register the script's classes, in a worker."""
    for plugin in plugins:
        if not plugin.is_current_in(plugin.root):
            raise ConfigError(f"The plugin {plugin.name} was edited while the sweep ran.")
        load_plugins([plugin.name], plugin.root)
    classes, names = pickle.loads(pickled)  # only now, since they may build on a plugin's
    REGISTERED.update(classes)
    vars(sys.modules["__main__"]).update(names)
    return UserCode(plugins, classes, fingerprints, modules)


def _globals_in_annotations(cls: Any) -> dict[str, Any]:
    """Return the script's globals that a worker needs to resolve a dataclass's type hints.

    Hints that were left as text name them, and so do the hints of the dataclasses among those.
    """
    script = vars(sys.modules["__main__"])
    names: dict[str, Any] = {}
    pending = [cls]
    while pending:
        owner = pending.pop()
        hints = [field.type for field in fields(owner)] if is_dataclass(owner) else []
        for hint in hints:
            # Compiling an expression lists the names in it, and runs nothing.
            mentioned = compile(hint, "", "eval").co_names if isinstance(hint, str) else ()
            for name in mentioned:
                if name in script and name not in names:
                    names[name] = script[name]
                    pending.append(script[name])
    return names
