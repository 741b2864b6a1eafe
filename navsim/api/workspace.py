"""navsim.workspace"""

from typing import Any

import numpy as np

from navsim.common.errors import ConfigError
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import RunConfig
from navsim.env.types import Setup
from navsim.runs.build import evaluation_env
from navsim.runs.checks import check_config
from navsim.storage.composing import Folder, Folders, composer_for
from navsim.tracking.client import PROJECT, client, client_settings, first_line, resolve_mode
from navsim.tracking.tracker import INIT_SECONDS
from navsim.tracking.workspace import save_view, sections


def workspace(
    overrides: Overrides = (),
    *,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Save a W&B view for this reward's curves, or update it.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The view's `url` and its `sections`.
    """
    cfg = composer_for(config_dir, config_name, from_run, trust).compose(as_texts(overrides))
    settings = cfg.settings.wandb
    mode = resolve_mode(settings)
    if mode != "online":
        raise ConfigError(
            f"A workspace is saved on W&B's server, and W&B is {mode} here. It needs a login "
            "(wandb login), online mode (wandb online), and a project that has a run."
        )
    check_config(cfg)
    outcomes, metrics = _outcomes_and_metrics(cfg)
    panels = sections(cfg, outcomes, metrics)
    configured = client_settings()
    project = settings.project or configured.project or PROJECT
    try:
        entity = (
            settings.entity
            or configured.entity
            or client().Api(timeout=INIT_SECONDS).default_entity
        )
        url = save_view(entity, project, configured.app_url, panels)
    except Exception as error:  # the client's own kinds, and those of the library
        raise ConfigError(
            f"W&B did not save the view: {first_line(error)} "
            "Check wandb.entity and wandb.project, and that the project has a run."
        ) from None
    return {"url": url, "sections": panels}


def _outcomes_and_metrics(cfg: RunConfig) -> tuple[list[str], list[str]]:
    """Return the outcomes and the metrics that get a curve."""
    with evaluation_env(cfg.replace(workers=1), Setup(cfg.quickest_sim, 1), 0) as env:
        env.step(env.actions.spread(np.zeros((1, len(env.actions.names)))))
        task_metrics = env.task.step_metrics(env.state.arrays, env.state.arrays)
        return list(env.outcomes), list({**task_metrics, **cfg.settings.metrics})
