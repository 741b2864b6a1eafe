"""Measures a policy without exploration noise, quickly enough to do so during training."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from navsim.agents.episodes import run_episodes
from navsim.agents.evaluation import Evaluation, episode_seeds
from navsim.agents.policy import Policy
from navsim.env.environment import Environment
from navsim.env.types import Array


@dataclass(frozen=True)
class Validation:
    """The results of a policy's episodes. Each array has a value for each, in the seeds' order."""

    outcomes: dict[str, Array]  # flags
    returns: Array
    lengths: Array

    @classmethod
    def play(cls, env: Environment, policy: Policy, episodes: int) -> Self:
        """Play the same episodes as `evaluate` does, without recording their steps."""
        seeds = episode_seeds(env, episodes, policy.is_stochastic)
        outcomes = {name: np.zeros(len(seeds), bool) for name in env.outcomes}
        # Idle environments have the index -1, so their rewards go to a spare last entry.
        returns = np.zeros(len(seeds) + 1)
        lengths = np.zeros(len(seeds), int)
        for step, playing in run_episodes(env, policy, seeds):
            returns[playing] += step.reward.total.numpy()
            ended = step.done[playing[step.done] >= 0]
            if len(ended):
                lengths[playing[ended]] = step.final.arrays["step"][ended]
                for name, flags in step.transition.outcome.items():
                    outcomes[name][playing[ended]] = flags.numpy()[ended]
        return cls(outcomes, returns[:-1], lengths)

    @classmethod
    def from_evaluation(cls, evaluation: Evaluation) -> Self:
        """Take the results from an evaluation that has been played already."""
        rows = evaluation.rows
        endings = np.array([row["outcome"] for row in rows])
        return cls(
            outcomes={name: endings == name for name in evaluation.summary.outcomes},
            returns=np.array([row["return"] for row in rows]),
            lengths=np.array([row["steps"] for row in rows]),
        )

    @property
    def rates(self) -> dict[str, float]:
        """Return the rate of each outcome."""
        return {name: float(flags.mean()) for name, flags in self.outcomes.items()}

    def first(self, count: int) -> Self:
        """Return the results of the first `count` episodes."""
        outcomes = {name: flags[:count] for name, flags in self.outcomes.items()}
        return type(self)(outcomes, self.returns[:count], self.lengths[:count])

    def row(self) -> dict[str, float]:
        """Return the means, under the keys that they are logged by."""
        return {
            **{f"validation/{name}_rate": rate for name, rate in self.rates.items()},
            "validation/return": float(self.returns.mean()),
            "validation/episode_length": float(self.lengths.mean()),
        }
