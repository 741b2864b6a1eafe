"""What a run was made from, and whether two runs are the same run."""

import hashlib
import platform
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from navsim.config.recipe import Recipe
from navsim.config.tree import Tree, differences, flatten
from navsim.errors import ConfigError
from navsim.records.folder import RunFolder
from navsim.registry import ENTRY_POINT_GROUP
from navsim.storage import file_hash

PACKAGES = ("torch", "numpy", "numba", "pybullet", "hydra-core", "omegaconf", "wandb")
# What cannot change a result. `zero` has become weights, and plugins and maps count by content.
INCIDENTAL = (
    *("out", "device", "workers", "wandb", "audit", "eval.video", "eval.gui"),
    *("seeds", "baseline", "compare", "ablate", "zero", "plugins", "scene.path"),
)


def provenance(recipe: Recipe) -> dict[str, Any]:
    """All that is needed, beside the config, to tell how a run came about."""
    return {
        "command": _command(),
        "python": platform.python_version(),
        "packages": _versions(),
        "git_commit": _git_commit(),
        "choices": dict(recipe.choices),
        "aliases": dict(recipe.aliases),
        **content_hashes(recipe),
    }


def content_hashes(recipe: Recipe) -> dict[str, dict[str, str]]:
    sources = {path: code for plugin in recipe.plugins for path, code in plugin.sources.items()}
    return {
        "plugins": {path: hashlib.sha256(code).hexdigest() for path, code in sources.items()},
        "files": {path.name: file_hash(path) for path in recipe.task.files()},
    }


def identity(config: Mapping[str, Any], hashes: Mapping[str, Any]) -> Tree:
    """By dotted key, everything that decides a run's result."""
    decisive = {
        key: value
        for key, value in flatten(config).items()
        if not any(key == name or key.startswith(f"{name}.") for name in INCIDENTAL)
    }
    for kind, label in (("plugins", "the plugin"), ("files", "the file")):
        decisive |= {f"{label} {name}": digest[:10] for name, digest in hashes[kind].items()}
    return decisive


def identity_of(recipe: Recipe) -> Tree:
    return identity(recipe.config.to_dict(), content_hashes(recipe))


def check_out(folder: RunFolder, recipe: Recipe, **but: Any) -> None:
    """Refuse a folder that holds anything other than this very run, `but` for some keys."""
    if not folder.is_started:
        left = [p.name for p in folder.path.glob("[!.]*") if p.name not in folder.BEFORE_CONFIG]
        if left or folder.path.is_file():
            raise ConfigError(f"{folder.path} is in use, and is not a run. Choose another out.")
        return
    there = identity(folder.config(), folder.provenance())
    if changes := describe_changes(there, identity_of(recipe) | but):
        raise ConfigError(f"{folder.path} holds another run: {changes}. Choose another out.")


def describe_changes(old: Tree, new: Tree) -> str:
    shown = [f"{key} was {a} and is now {b}" for key, (a, b) in differences(old, new).items()]
    return "; ".join(shown[:3]) + (f"; and {len(shown) - 3} more" if len(shown) > 3 else "")


def _command() -> list[str]:
    program, *words = sys.argv
    is_ours = Path(program).stem == "navsim" or Path(program).match("navsim/__main__.py")
    return ["navsim" if is_ours else program, *words]


def _versions() -> dict[str, str]:
    installed = metadata.entry_points(group=ENTRY_POINT_GROUP)
    versions = {entry.dist.name: entry.dist.version for entry in installed if entry.dist}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _git_commit() -> str | None:
    """Of the working directory, with -dirty if it has changes."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None
