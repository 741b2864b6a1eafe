"""navsim's tasks as Gymnasium environments, for other people's learners."""

from gymnasium.vector import AutoresetMode

from navsim.common.log import warn
from navsim.config.overrides import Overrides, as_texts, key_of
from navsim.config.run_config import RunConfig
from navsim.interop.environments import SingleEnv, VectorEnv
from navsim.runs.checks import check_config
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for


def make_env(
    overrides: Overrides = (),
    *,
    render_mode: str | None = None,
    config_dir: Folders = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> SingleEnv:
    """Make a task into a `gymnasium.Env`.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        render_mode: Gymnasium's render mode, such as "rgb_array".
        config_dir: One or more folders with your own config files.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The environment. It never resets itself.
    """
    composer = composer_for(config_dir, from_run=from_run, trust=trust)
    cfg = checked_config(composer, overrides, num_envs=None).replace(num_envs=1)
    return SingleEnv(cfg, render_mode, composer.run)


def make_vec_env(
    overrides: Overrides = (),
    num_envs: int | None = None,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    config_dir: Folders = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> VectorEnv:
    """Make a task into a `gymnasium.vector.VectorEnv` on NumPy.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        num_envs: The number of environments, in place of the config's.
        autoreset_mode: When an environment whose episode has ended is reset, as in Gymnasium.
        render_mode: Gymnasium's render mode, such as "rgb_array".
        config_dir: One or more folders with your own config files.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The environments, which are stepped as one batch.
    """
    composer = composer_for(config_dir, from_run=from_run, trust=trust)
    cfg = checked_config(composer, overrides, num_envs)
    return VectorEnv(cfg, AutoresetMode(autoreset_mode), render_mode, composer.run)


def checked_config(composer: RunComposer, overrides: Overrides, num_envs: int | None) -> RunConfig:
    """Compose the config of an environment for another library's learner, and check it."""
    batch_size = [] if num_envs is None else [f"num_envs={num_envs}"]
    texts = as_texts(overrides)
    # As in `eval` and `compare`, a typed simulator is also that of the evaluation's episodes.
    eval_sim = [f"eval.{text.lstrip('+')}" for text in texts if key_of(text) == "sim"]
    cfg = composer.compose(["init=null", *eval_sim, *texts, *batch_size])
    for note in check_config(cfg, cfg.settings.sim):
        warn(note)
    return cfg
