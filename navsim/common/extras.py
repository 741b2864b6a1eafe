"""The packages that only some commands need."""

import os
import subprocess
import sys
from importlib import invalidate_caches
from importlib.util import find_spec

from navsim.common.errors import ConfigError
from navsim.common.registry import DISTRIBUTION

INSTALLER = "NAVSIM_INSTALLER"  # scripts/run.py sets it to its own path
MODULES = {"learners": ("stable_baselines3", "sb3_contrib")}


def require_extra(extra: str, user: str) -> None:
    """Raise a ConfigError unless an extra is installed. Under scripts/run.py, install it first.

    `user` is what needs the extra, and begins the message.
    """
    installer = os.environ.get(INSTALLER)
    if not _is_installed(extra) and installer:
        subprocess.call([sys.executable, installer, "install", extra])
        invalidate_caches()
    if not _is_installed(extra):
        raise ConfigError(
            f"{user} needs navsim's `{extra}` extra: pip install '{DISTRIBUTION}[{extra}]'"
        )


def _is_installed(extra: str) -> bool:
    return all(map(find_spec, MODULES[extra]))
