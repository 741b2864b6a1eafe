"""navsim's environments for rsl_rl, Isaac Lab's usual learner. It needs the `peers` extra."""

from typing import Any

import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict
from torch import Tensor

from navsim.agents.features import Features
from navsim.config.overrides import Overrides
from navsim.interop.make import checked_config
from navsim.runs.build import training_env
from navsim.storage.composing import Folders, composer_for

__all__ = ["RslRlEnv"]

STEPS_PER_ROW = 16  # of the logged curves


class RslRlEnv(VecEnv):  # type: ignore[misc]
    """A task as rsl_rl's `VecEnv`. The observation is in the group `policy`.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        num_envs: The number of environments, in place of the config's.
        device: Where the tensors that rsl_rl gets are put.
        reward_scale: A factor on the reward that rsl_rl learns from, since its result depends on
            the reward's scale. What is logged is not scaled.
        config_dir: One or more folders with your own config files.
    """

    def __init__(
        self,
        overrides: Overrides = (),
        num_envs: int | None = None,
        *,
        device: str = "cpu",
        reward_scale: float = 1.0,
        config_dir: Folders = None,
    ) -> None:
        cfg = checked_config(composer_for(config_dir), overrides, num_envs)
        env = training_env(cfg)
        self._env = env
        self._reward_scale = reward_scale
        self._features = Features(env.observed)
        self._row: dict[str, float] = {}
        self.cfg = cfg.to_dict()
        self.device = device
        self.num_envs = env.num_envs
        self.num_actions = len(env.actions.names)
        self.max_episode_length = env.task.max_steps
        self.episode_length_buf = env.state["step"].long().to(device)

    def get_observations(self) -> TensorDict:
        return self._encoded(self._env.observe())

    def step(self, actions: Tensor) -> tuple[TensorDict, Tensor, Tensor, dict[str, Any]]:
        step = self._env.step(actions.detach().cpu())
        t = step.transition
        device = self.device
        extras: dict[str, Any] = {"time_outs": t.truncated.to(device)}
        if self._env.env_steps % (STEPS_PER_ROW * self.num_envs) == 0:
            self._row = self._env.curves()
        extras["log"] = self._row
        if len(step.done):
            extras["final_obs"] = self._encoded(self._env.observe_final())
        self.episode_length_buf = self._env.state["step"].long().to(device)
        rewards = step.reward.total * self._reward_scale
        dones = t.terminated | t.truncated
        return self.get_observations(), rewards.to(device), dones.to(device), extras

    def close(self) -> None:
        self._env.close()

    def _encoded(self, observation: Tensor) -> TensorDict:
        encoded = torch.from_numpy(self._features.encode(observation.numpy()))
        return TensorDict({"policy": encoded.to(self.device)}, batch_size=[self.num_envs])
