"""navsim's tasks as Gymnasium environments, for other people's learners."""

from gymnasium.vector import AutoresetMode

from navsim.common.log import warn
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import RunConfig
from navsim.interop.environments import SingleEnv, VectorEnv
from navsim.runs.checks import check_config
from navsim.runs.composing import Folders, composer_for


def make_env(
    overrides: Overrides = (), *, render_mode: str | None = None, config_dir: Folders = None
) -> SingleEnv:
    """A `gymnasium.Env`. It never resets itself."""
    return SingleEnv(checked_config(overrides, None, config_dir).replace(num_envs=1), render_mode)


def make_vec_env(
    overrides: Overrides = (),
    num_envs: int | None = None,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    config_dir: Folders = None,
) -> VectorEnv:
    """A `gymnasium.vector.VectorEnv` on NumPy, stepped as one batch."""
    cfg = checked_config(overrides, num_envs, config_dir)
    return VectorEnv(cfg, AutoresetMode(autoreset_mode), render_mode)


def checked_config(overrides: Overrides, num_envs: int | None, config_dir: Folders) -> RunConfig:
    batch = [] if num_envs is None else [f"num_envs={num_envs}"]
    cfg = composer_for(config_dir).compose([*as_texts(overrides), *batch])
    for note in check_config(cfg, cfg.settings.sim):
        warn(note)
    return cfg
