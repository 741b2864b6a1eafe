"""navsim's Hydra. It stands in for the caller's own for a while, and then puts that back."""

import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.version import VersionBase
from omegaconf.errors import OmegaConfBaseException

from navsim.common.errors import ConfigError
from navsim.config.sources import ClassSource, Edit, FolderSource, NavsimSource

BUILT_IN = Path(str(files("navsim_conf")))

_lock = threading.RLock()  # Hydra's state is global
_folders: list[Path] = []  # while navsim's Hydra is being made, and never for anyone else's


class _SearchPath(SearchPathPlugin):
    """The user's folders come first, so that a file named like a built-in one replaces it."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(_folders):
            search_path.prepend("navsim", f"navsim-folder://{folder.absolute()}")
        if _folders:
            search_path.append("navsim", "navsim-tasks://")


@contextmanager
def hydra_app(config_dirs: Sequence[Path], edit: Edit | None = None) -> Iterator[GlobalHydra]:
    """Set Hydra up to read these folders and navsim's, and to pass each file through `edit`."""
    for folder in config_dirs:
        if not folder.is_dir():
            raise ConfigError(f"--config-dir {folder} is not a folder. Check the path.")
    with _lock, _borrowed(GlobalHydra(), HydraConfig(), JobRuntime(), VersionBase()):
        for plugin in (FolderSource, ClassSource, _SearchPath):
            Plugins.instance().register(plugin)
        outer = NavsimSource.edit
        NavsimSource.edit = edit
        _folders[:] = [*config_dirs, BUILT_IN]
        try:
            hydra.initialize_config_dir(str(BUILT_IN), job_name="navsim", version_base="1.3")
            _folders.clear()
            yield GlobalHydra.instance()
        finally:
            NavsimSource.edit = outer


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn Hydra's errors into one-line ConfigErrors, and hide Hydra's `_self_` hint."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Defaults list is missing `_self_`")
            yield
    except RecursionError:
        raise ConfigError(
            "A config file includes itself through `defaults`. A file named like a built-in one "
            "replaces it; to build on that one, give yours another name."
        ) from None
    except (HydraException, OmegaConfBaseException) as error:
        message = f"{error} {error.__cause__ or ''}"
        for details in ("Config search path", "    full_key"):
            message = message.partition(details)[0]
        raise ConfigError(" ".join(message.split())) from None


@contextmanager
def _borrowed(*singletons: Any) -> Iterator[None]:
    """Reset Hydra's singletons, and afterwards restore them and the root logger."""
    states = [dict(vars(singleton)) for singleton in singletons]
    for singleton in singletons:
        singleton.__init__()
    root = logging.getLogger()  # which Hydra sets up for --info and for a multirun
    level = root.level
    handlers = list(root.handlers)
    try:
        yield
    finally:
        root.setLevel(level)
        root.handlers = handlers
        for singleton, state in zip(singletons, states, strict=True):
            vars(singleton).update(state)
