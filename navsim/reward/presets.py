"""Reads a reward preset without Hydra, for a reward that is used on its own."""

import re
from collections.abc import Iterator
from importlib.resources import files
from os import PathLike, fspath
from pathlib import Path

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import HydraDialect, read_yaml, user_path
from navsim.common.tree import Tree, flatten, merge
from navsim.reward.aliases import LONG_KEYS, declared_aliases, fold, with_later_parameters


def read_preset(name: str | PathLike[str]) -> Tree:
    """Return a built-in preset by its name, or a YAML file or a run's reward by its path."""
    path = user_path(name)
    if isinstance(name, str) and re.fullmatch(r"\w+", name) and not (path / "config.yaml").exists():
        path = _find(name, None)
    elif isinstance(name, str) and name in _built_in():
        raise ConfigError(f"'{name}' is a preset, and also a run here. For the run, give ./{name}.")
    layers = list(_layers(path / "config.yaml" if path.is_dir() else path, ()))
    aliases = declared_aliases(layers)
    layers = [fold(layer, aliases) for layer in layers]
    tree = with_later_parameters(merge(*layers), layers)
    for key, value in flatten(tree).items():
        if "${" in str(value):
            raise _needs_hydra(fspath(name), f"{key} is an interpolation")
    return dict(tree.get("rewards", {"terms": {}}))


def _layers(path: Path, including: tuple[Path, ...]) -> Iterator[Tree]:
    """Yield the files that it builds on, and itself, in the order in which they are merged."""
    if path in including:
        raise ConfigError(f"{path} includes itself through `defaults`. Give it another name.")
    content, _ = read_yaml(path, HydraDialect)
    entries = content.pop("defaults", None) or []
    is_whole = "rewards" in content and not content.keys() & set(LONG_KEYS)  # as a run's config is
    if "_self_" not in entries:
        entries = [*entries, "_self_"]
    for entry in entries:
        if entry == "_self_":
            yield {"rewards": content["rewards"] if is_whole else content}
        elif isinstance(entry, str) and re.fullmatch(r"[\w.-]+", entry) and not is_whole:
            yield from _layers(_find(entry, path.parent), (*including, path))
        else:
            raise _needs_hydra(str(path), f"its defaults have {entry}")


def _find(name: str, folder: Path | None) -> Path:
    """Return a preset's file. As under --config-dir, the user's own folder comes first."""
    users_presets = {path.stem: path for path in folder.glob("*.y*ml")} if folder else {}
    name = re.sub(r"\.ya?ml$", "", name)
    known = _built_in() | users_presets
    if name not in known:
        raise ConfigError(
            f"Unknown rewards '{name}'. {suggest(name, known)} Or give a file's path."
        )
    return known[name]


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in Path(str(files("navsim_conf")), "rewards").glob("*.yaml")}


def _needs_hydra(name: str, why: str) -> ConfigError:
    return ConfigError(
        f"{name} needs Hydra, since {why}. Give navsim.compose([...])['rewards'] in its place."
    )
