"""navsim's tasks as Gymnasium environments, for other people's learners."""

import warnings

from gymnasium.vector import AutoresetMode

from navsim.api.options import Folders, composer_for
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import Recipe
from navsim.interop.environments import SingleEnv, VectorEnv
from navsim.runs.checks import check_recipe


def make_env(
    overrides: Overrides = (), *, render_mode: str | None = None, config_dir: Folders = None
) -> SingleEnv:
    """A `gymnasium.Env`. It never resets itself."""
    return SingleEnv(checked_recipe(overrides, None, config_dir).replace(num_envs=1), render_mode)


def make_vec_env(
    overrides: Overrides = (),
    num_envs: int | None = None,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    config_dir: Folders = None,
) -> VectorEnv:
    """A `gymnasium.vector.VectorEnv` on NumPy, stepped as one batch."""
    recipe = checked_recipe(overrides, num_envs, config_dir)
    return VectorEnv(recipe, AutoresetMode(autoreset_mode), render_mode)


def checked_recipe(overrides: Overrides, num_envs: int | None, config_dir: Folders) -> Recipe:
    batch = [] if num_envs is None else [f"num_envs={num_envs}"]
    recipe = composer_for(config_dir).compose([*as_texts(overrides), *batch])
    for note in check_recipe(recipe, recipe.config.sim):
        warnings.warn(note, stacklevel=3)
    return recipe
