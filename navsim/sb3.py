"""Per-term curves for Stable-Baselines3. It needs that package: the `learners` extra."""

from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from navsim.env.curves import Curves
from navsim.env.types import Array

__all__ = ["TermCurvesCallback"]


class TermCurvesCallback(BaseCallback):
    """Logs navsim's curves after each rollout, to SB3's logger and to a W&B run.

    The environments come from `navsim.make_env` or `navsim.RewardWrapper`.

    Args:
        run: The W&B run to log to. By default that is the current `wandb.run`, if there is one.
    """

    def __init__(self, run: Any = None) -> None:
        super().__init__()
        self._run = run

    def _on_training_start(self) -> None:
        import wandb

        self._curves = Curves(self.training_env.num_envs)
        self._run = self._run or wandb.run
        if self._run:
            self._run.define_metric("*", step_metric="env_steps")

    def _on_step(self) -> bool:
        infos = self.locals["infos"]
        done = np.flatnonzero(self.locals["dones"])
        if "reward_terms" not in infos[0]:
            raise ValueError("The environment reports no terms. Wrap it in navsim.RewardWrapper.")
        weighted = _table(infos, "reward_terms")
        raw = _table(infos, "reward_terms_raw")
        outcomes = _table(infos, "outcomes")
        ended = dict(zip(infos[0]["outcomes"], outcomes[:, done], strict=True))
        self._curves.add(list(infos[0]["reward_terms"]), weighted, raw, done, ended)
        return True

    def _on_rollout_end(self) -> None:
        row = self._curves.row()
        for key, value in row.items():
            self.logger.record(key, value)
        if row and self._run:
            self._run.log({"env_steps": self.num_timesteps, **row})


def _table(infos: list[dict[str, Any]], key: str) -> Array:
    """Gather one of `info`'s dicts into a table of shape (its keys, environments)."""
    return np.array([list(info[key].values()) for info in infos]).T
