"""Checks the actions of a policy that navsim did not train."""

from typing import Any

import numpy as np

from navsim.agents.policy import Policy
from navsim.common.errors import ConfigError
from navsim.common.log import warn
from navsim.env.types import Actions, Array


class CheckedPolicy(Policy):
    """Acts as another policy does, and refuses or warns of what is no action."""

    def __init__(self, policy: Policy, actions: Actions) -> None:
        self._policy = policy
        self._actions = actions
        # Policy declares these for the class, and here they differ by instance.
        vars(self).update(privileged=policy.privileged, is_stochastic=policy.is_stochastic)

    def reset(self, envs: Array, seeds: Array) -> None:
        self._policy.reset(envs, seeds)

    def skip_until_reset(self, envs: Array) -> None:
        self._policy.skip_until_reset(envs)

    def act(self, observation: Any) -> Array:
        """Return the policy's action. Where the task has a few choices, an integer picks one."""
        count = len(observation["step"] if self.privileged else observation)
        action: Array = np.asarray(self._policy.act(observation))
        actions = self._actions
        if actions.choices and action.dtype.kind in "iu" and action.size == count:
            if action.min() < 0 or action.max() >= len(actions.choices):
                raise ConfigError(f"It must choose from 0 to {len(actions.choices) - 1}.")
            action = np.array(actions.choices)[action.ravel()]
        shape = count, len(actions.names)
        is_one_column = action.shape == (count,) and len(actions.names) == 1
        if action.shape != shape and not is_one_column:
            raise ConfigError(
                f"It returned shape {action.shape}, and must return {shape}: "
                f"{', '.join(actions.names)} for each environment, in [-1, 1]."
            )
        if not np.isfinite(action).all():
            raise ConfigError("It returned an action that is not finite. Keep them in [-1, 1].")
        if abs(action).max() > 1.001:
            warn(
                "Some of its actions lay beyond [-1, 1], and were clipped. If they are commands "
                "in SI units, divide them by the robot's limits."
            )
        return action.reshape(shape)
