"""Measures a policy without exploration noise, quickly enough to do so during training."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from navsim.agents.evaluation import acting, episode_seeds
from navsim.agents.ppo.networks import Policy
from navsim.env.environment import Rollout, Step
from navsim.env.types import Array


@dataclass(frozen=True)
class Validation:
    """Each array has a value for each episode, in the order of their seeds."""

    outcomes: dict[str, Array]  # flags
    returns: Array
    lengths: Array

    @classmethod
    def of(cls, rollout: Rollout, policy: Policy, episodes: int) -> Self:
        """Plays the same episodes as `evaluate`, and records none of their steps."""
        env, act = rollout.env, acting(policy)
        seeds = np.array(episode_seeds(env, episodes))
        outcomes = {name: np.zeros(len(seeds), bool) for name in env.outcomes}
        returns, lengths = np.zeros(len(seeds) + 1), np.zeros(len(seeds), int)
        playing = np.full(env.num_envs, -1)  # an index into the seeds, or -1 for none
        unscored: list[tuple[Step, Array]] = []
        free, started = np.arange(env.num_envs), 0
        while True:
            if len(free):
                fresh = np.arange(started, min(started + len(free), len(seeds)))
                busy, idle = np.split(free, [len(fresh)])
                if len(fresh):
                    rollout.reset(busy, seeds[fresh])
                env.simulation.skip_until_reset(idle)
                playing[busy], playing[idle], started = fresh, -1, started + len(fresh)
            is_over = playing.max() < 0
            # Reading each reward at once would undo the scorer's batches.
            while unscored and (is_over or unscored[0][0].scored):
                earlier, its_episodes = unscored.pop(0)
                returns[its_episodes] += earlier.reward.total.numpy()
            if is_over:
                return cls(outcomes, returns[:-1], lengths)
            step = rollout.step(act(rollout), reset=False)
            unscored.append((step, playing.copy()))
            if len(free := step.done[playing[step.done] >= 0]):
                lengths[playing[free]] = step.final.arrays["step"][free]
                for name, flags in step.transition.outcome.items():
                    outcomes[name][playing[free]] = flags.numpy()[free]

    @property
    def rates(self) -> dict[str, float]:
        """Of each outcome."""
        return {name: float(flags.mean()) for name, flags in self.outcomes.items()}

    def first(self, count: int) -> Self:
        outcomes = {name: flags[:count] for name, flags in self.outcomes.items()}
        return type(self)(outcomes, self.returns[:count], self.lengths[:count])

    def row(self) -> dict[str, float]:
        return {
            **{f"validation/{name}_rate": rate for name, rate in self.rates.items()},
            "validation/return": float(self.returns.mean()),
            "validation/episode_length": float(self.lengths.mean()),
        }
