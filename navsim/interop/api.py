"""The Python interface. Each call takes the command line's overrides, as a list or an EnvCfg."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode

from navsim.config.compose import Composer
from navsim.config.recipe import Recipe
from navsim.config.trial import try_out, try_training
from navsim.errors import ConfigError
from navsim.interop.environments import SingleEnv, VectorEnv
from navsim.records.folder import RunFolder
from navsim.report.run import write_run_page
from navsim.runs.train import train_run

Folder = str | PathLike[str] | None


def make_env(
    overrides: Iterable[str] = (), *, render_mode: str | None = None, config_dir: Folder = None
) -> SingleEnv:
    """A `gymnasium.Env`. It never resets itself."""
    return SingleEnv(checked_recipe(overrides, config_dir), render_mode)


def make_vec_env(
    overrides: Iterable[str] = (),
    num_envs: int | None = None,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    config_dir: Folder = None,
) -> VectorEnv:
    """A `gymnasium.vector.VectorEnv` on NumPy, stepped as one batch."""
    recipe = checked_recipe(overrides, config_dir, num_envs)
    return VectorEnv(recipe, AutoresetMode(autoreset_mode), render_mode)


def train(overrides: Iterable[str] = (), *, config_dir: Folder = None) -> dict[str, Any]:
    """Train, evaluate and report, quietly. Returns result.json, with the folder as `out`."""
    recipe = _compose(overrides, config_dir)
    if recipe.config.seeds:
        raise ConfigError("navsim.train makes one run. Loop over seed, or use the command line.")
    for note in try_training(recipe):
        warnings.warn(note, stacklevel=2)
    folder = RunFolder(recipe.out(recipe.config.task["name"]))
    result = train_run(recipe, folder)
    write_run_page(folder)
    return {**result, "out": str(folder.path)}


def checked_recipe(
    overrides: Iterable[str], config_dir: Folder = None, num_envs: int | None = None
) -> Recipe:
    """For an environment that someone else's learner will step."""
    batch = [] if num_envs is None else [f"num_envs={num_envs}"]
    recipe = _compose(overrides, config_dir, *batch)
    for note in try_out(recipe, recipe.config.sim):
        warnings.warn(note, stacklevel=3)
    return recipe


def _compose(overrides: Iterable[str], config_dir: Folder, *more: str) -> Recipe:
    if isinstance(overrides, str | Mapping):
        raise ConfigError("Give the overrides as a list, such as ['sim=fast', 'seed=1'].")
    return Composer([Path(config_dir)] if config_dir else []).compose([*overrides, *more])
