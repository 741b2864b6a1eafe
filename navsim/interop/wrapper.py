"""Scores someone else's Gymnasium environment with navsim's terms."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import ArrayLike

from navsim.common.log import warn
from navsim.env.derivations import Derivations
from navsim.env.derived import DERIVED
from navsim.env.scoring import Scorer
from navsim.env.state import BatchState
from navsim.env.types import Actions, Array
from navsim.interop.info import Info, first_row, step_info
from navsim.interop.spaces import actions_of, is_bounded, reported_success
from navsim.reward.manager import RewardManager
from navsim.reward.transition import Transition


def _by_info(info: Info) -> str:
    """Return a terminated episode's outcome: success if `info` reports it, and else failure."""
    success = reported_success(info)
    if success is None:
        warn(
            "An episode terminated with no is_success or success in its info, so it counts as a "
            'failure. If that is wrong, pass outcome=lambda info: "success" to RewardWrapper.'
        )
    return "success" if success else "failure"


class RewardWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Replaces an environment's reward with the weighted sum of terms.

    Args:
        env: The environment to wrap.
        quantities: From an observation and `info`, the named values that the terms read. One that
            it leaves out, or gives as None, is absent on that step.
        rewards: A table of terms, a preset's name, or the path of a preset or of a run.
        dt: The seconds of a step.
        gamma: The discount factor, which shaping terms use.
        outcome: From the `info` of a termination, "success" or one of `failures`. By default that
            is success where `info` has a true "is_success" or "success", and otherwise "failure".
            Those keys also decide success at the time limit.
        failures: The names of the ways to fail.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        quantities: Callable[[Any, Info], Mapping[str, ArrayLike | None]],
        rewards: Mapping[str, Any] | str | PathLike[str],
        *,
        dt: float = 1.0,
        gamma: float = 0.99,
        outcome: Callable[[Info], str] = _by_info,
        failures: tuple[str, ...] = ("failure",),
    ) -> None:
        super().__init__(env)
        self.manager = RewardManager(rewards)
        self._scorer = Scorer(self.manager, training=True)
        self._quantities = quantities
        self._outcome = outcome
        self._endings = ("success", *failures)
        self._dt = dt
        self._gamma = gamma
        self._rng = np.random.default_rng()
        self._seeds = np.zeros(1, np.int64)
        self._derived = Derivations(self._seeds)
        self._has_started = False
        self._shapes: dict[str, tuple[int, ...]] = {}  # of each quantity that has been named
        self._episode_steps = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._seeds[:] = self._rng.integers(2**32)  # for quantities that draw random numbers
        self._episode_steps = 0
        self._state, self._present = self._read(observation, info)
        self._fill_in((self._state, self._present))
        self._last_action = torch.zeros(1, spaces.flatdim(self.action_space))
        if not self._has_started:
            still = self._transition(self._state, self._last_action, ending="", truncated=False)
            self._derived.add_registered(DERIVED, still, set(self._state))
            self._has_started = True
        self._derived.restart(self._state, self._state, np.zeros(1, bool))
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        assert self._has_started, "Call reset before step."
        observation, original_reward, terminated, truncated, info = self.env.step(action)
        self._episode_steps += 1
        ending = self._ending(terminated, truncated, info)
        after, present = self._read(observation, info)
        self._fill_in((self._state, self._present), (after, present))
        scaled_action = torch.from_numpy(self._scaled(action))[None]
        t = self._transition(after, scaled_action, ending, truncated)
        if not terminated:  # a learner looks past the time limit, whether or not it succeeded
            t = replace(t, terminated=t.failure, truncated=torch.tensor([bool(truncated)]))
        self._derived.update(after, t)
        step = self._scorer(t)
        self._state = after
        self._present = present
        self._last_action = t.action
        added = first_row(step_info(step)) | {"original_reward": original_reward}
        if "is_success" in info and not (terminated or truncated):
            del added["is_success"]  # the environment's own says whether it holds on this step
        info = {**info, **added}
        return observation, float(step.reward.total), terminated, truncated, info

    def _ending(self, terminated: bool, truncated: bool, info: Info) -> str:
        """Return "success", the name of a failure, or "" if the step had neither."""
        if terminated:
            ending = self._outcome(info)
            if ending not in self._endings:
                raise ValueError(
                    f"The outcome {ending!r} is not among {self._endings}. Add it to failures."
                )
            return ending
        if truncated and reported_success(info):
            return "success"
        return ""

    def _read(self, observation: Any, info: Info) -> tuple[BatchState, set[str]]:
        """Return the state, and the names of the quantities that are present in it."""
        named = {"step": self._episode_steps, **self._quantities(observation, info)}
        arrays = {
            name: np.asarray(value)[None] for name, value in named.items() if value is not None
        }
        self._shapes = dict.fromkeys(named, (1,)) | self._shapes
        self._shapes |= {name: value.shape for name, value in arrays.items()}
        return BatchState(arrays), set(arrays)

    def _fill_in(self, *states: tuple[BatchState, set[str]]) -> None:
        """Fill in NaN for what each state lacks.

        A later step may be the first to name it, or to size it.
        """
        absent: set[str] = set()
        for state, present in states:
            lacking = self._shapes.keys() - present
            absent |= lacking
            state.arrays |= {
                name: np.full(self._shapes[name], np.nan, np.float32) for name in lacking
            }
        self._derived.allow_absent(absent)

    def _transition(
        self, after: BatchState, action: torch.Tensor, ending: str, truncated: bool
    ) -> Transition:
        flags = {name: name == ending for name in self._endings} | {"timeout": bool(truncated)}
        transition = Transition.from_outcomes(
            before=self._state,
            after=after,
            action=action,
            previous_action=self._last_action,
            outcome={name: torch.tensor([flag]) for name, flag in flags.items()},
            dt=self._dt,
            gamma=self._gamma,
        )
        return replace(transition, may_be_absent=self._derived.may_be_absent)

    @cached_property
    def _actions(self) -> Actions:
        return actions_of(self.action_space)

    def _scaled(self, action: Any) -> Array:
        """Return a bounded Box's action in [-1, 1], and any other action flattened or one-hot."""
        space = self.action_space
        if isinstance(space, spaces.Box) and is_bounded(space):
            return self._actions.action_for(np.ravel(action)).clip(-1, 1).astype(np.float32)
        return np.array(spaces.flatten(space, action), np.float32)
