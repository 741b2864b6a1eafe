"""What a policy acts in: an environment and a reward."""

from typing import Self

from torch import Tensor

from navsim.env.environment import Environment
from navsim.env.readings import Readings, side_by_side
from navsim.env.types import Array
from navsim.rollout.curves import Curves
from navsim.rollout.scoring import Scorer, Step


class Rollout:
    def __init__(self, env: Environment, scorer: Scorer, curves: bool = False) -> None:
        self.env, self.manager, self._scorer = env, scorer.manager, scorer
        self._curves = Curves(env.num_envs) if curves else None

    @property
    def env_steps(self) -> int:
        """The steps of training so far."""
        return int(self._scorer.env_steps)

    def reset(self, envs: Array | None = None, seeds: Array | None = None) -> None:
        self.env.reset(envs, seeds)

    def step(self, action: Tensor | Array, reset: bool = True) -> Step:
        """Act in every environment. With `reset`, those that finish begin a new episode."""
        step = self._scorer(self.env.step(action, reset))
        if self._curves:
            self._curves.record(step)
        return step

    def observe(self, state: Readings | None = None) -> Tensor:
        """The observed quantities side by side, in SI units: shape (n, size)."""
        return side_by_side((self.env.state if state is None else state).arrays, self.env.observed)

    def curves(self) -> dict[str, float]:
        """The latest point of each curve."""
        return self._curves.row() if self._curves else {}

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
