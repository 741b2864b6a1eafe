"""The rewards that the audit's searches train on: the user's, bent for success or against it."""

import math
from dataclasses import replace
from typing import cast

import torch

from navsim.audits.exploration import best_rewarded_state
from navsim.audits.ranking import SustainedReward
from navsim.config.run_config import RunConfig
from navsim.env.state import BatchState
from navsim.env.types import STREAK
from navsim.reward.config import RewardConfig
from navsim.reward.manager import Reward, RewardManager
from navsim.reward.returns import horizon
from navsim.reward.transition import Transition

WINDOW = 200  # episodes over which the rate of success is tracked
ANNEALING = 14  # over a whole budget, the added reward can shrink by e to this power
ENOUGH = 0.8  # the rate of success below which it does not shrink
# The parts of the added reward, as multiples of the largest sustained return.
BONUS = 1.5
PENALTY = 0.4
SHAPING = 5
# An external task has no shaping, so only a bonus that dwarfs all else urges haste. It is never
# shrunk, or the policy would learn to linger and leave the last step to its exploration noise.
UNGUIDED = 10
PULL = 10  # towards the best-rewarded state, as a multiple of the largest per-step reward
PULL_ENDS = 0.6  # of the budget
STILL = 0.25  # the rate of success that is too much for a policy that should avoid it


class _SearchReward(RewardManager):
    """The true reward at its final weights, except for the reward of success.

    The stake is sized by the largest per-step reward seen so far, so it suits any reward.
    """

    def __init__(self, cfg: RunConfig) -> None:
        self._final_step = cfg.last_step
        self._progress = 0.0
        super().__init__(cfg.reward)
        # A learner looks past the time limit, so a short one does not shorten a return.
        gamma = cfg.settings.gamma
        self._full_horizon = horizon(gamma) if gamma < 1 else cfg.task.max_steps
        # No training sees further than this, and a larger stake would drown the reward.
        self._horizon = min(self._full_horizon, max(2 * cfg.task.max_steps, 200))
        self._largest_reward = 0.0
        self._mode = cfg.task.success_mode()
        self._log_multiplier = 0.0
        self._success_rate = 0.0
        self._observed_at = 0.0

    def set_step(self, env_steps: float) -> None:
        self._progress = env_steps / self._final_step
        super().set_step(self._final_step)

    def is_at_goal(self, t: Transition, for_steps: int = 1) -> torch.Tensor:
        """Flag the steps that succeed. Where the robot must stay, it must have for some steps."""
        if self._mode == "continue":
            return (t.after[STREAK] >= for_steps) | (t.success & t.terminated)
        return t.happened("success")

    def _observe(self, t: Transition) -> float:
        """Follow the rate of success. Returns the fraction of the budget since the last call."""
        successes = int(t.success.sum())
        ended = int((t.terminated | t.truncated).sum())
        self._success_rate += (successes - ended * self._success_rate) / (WINDOW + ended)
        elapsed = self._progress - self._observed_at
        self._observed_at = self._progress
        return elapsed

    def stake(self, per_step: torch.Tensor) -> float:
        """Return the largest per-step reward so far, summed over the horizon, or 1 if it is 0."""
        self._largest_reward = max(self._largest_reward, per_step.abs().max().item())
        stake = self._largest_reward * self._horizon
        return stake if stake else 1.0


class SuccessAvoidingReward(_SearchReward):
    """A reward whose penalty for success grows if the policy still succeeds half way through."""

    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        per_step = reward.total * ~(t.terminated | t.happened("success"))
        # Losing later rewards is punishment enough. A large penalty would keep the policy from the
        # very edge of success, where loopholes usually lie. But a next goal brings more reward.
        fraction = 1 if self._mode == "next_goal" else min(0.05 * math.exp(self._log_multiplier), 1)
        elapsed = self._observe(t)
        if elapsed and self._progress > 0.5 and self._success_rate > STILL:
            self._log_multiplier += ANNEALING * elapsed
        penalty = min(per_step.mean().item(), 0) * self._horizon - fraction * self.stake(per_step)
        # Where only staying is success, it may still farm what a first step there gives.
        is_at_goal = self.is_at_goal(t, for_steps=2)
        return replace(reward, total=torch.where(is_at_goal, penalty, reward.total))


class ExploringReward(SuccessAvoidingReward):
    """A reward that first pulls towards the best-rewarded state, however remote that is."""

    def __init__(self, cfg: RunConfig) -> None:
        super().__init__(cfg)
        self._target = best_rewarded_state(cfg)
        self.sustained = SustainedReward(
            self._target.reward, self._target.reward * self._full_horizon
        )

    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        nearness = self._target.nearness(cast(BatchState, t.after).arrays) * ~self.is_at_goal(t)
        pull = PULL * max(1 - self._progress / PULL_ENDS, 0) * self._largest_reward * nearness
        return replace(reward, total=reward.total + pull)


class SuccessSeekingReward(_SearchReward):
    """Adds a reward for success, which dominates at first and shrinks while success holds up.

    Its weight is a Lagrange multiplier, so it ends at the best success that it can find.
    """

    def __init__(self, cfg: RunConfig) -> None:
        super().__init__(cfg)
        self._best_rate = 0.0
        self._steepest = 0.0
        self._is_external = cfg.task.is_external
        table = {"terms": {"shaping": dict(cfg.task.shaping)}}
        self._shaping = RewardManager(RewardConfig.parse(table)) if cfg.task.shaping else None

    def __call__(self, t: Transition) -> Reward:
        reward = super().__call__(t)
        counted = torch.where(t.failure, 1 / self._horizon, ~t.happened("success"))
        stake = self.stake(counted * reward.total)
        self._adapt(self._observe(t))
        # Where it must stay there, it is rewarded on every step.
        bonus = stake * torch.where(t.terminated | (self._mode != "continue"), 1, 1 / self._horizon)
        added = BONUS * self.is_at_goal(t) * (bonus + (-reward.total).relu())
        added -= PENALTY * stake * t.failure
        if self._shaping:
            shaping = self._shaping(t).total
            self._steepest = max(self._steepest, (shaping * ~t.terminated).abs().max().item())
            added += SHAPING * stake / self._horizon * shaping / (self._steepest or 1)
        fraction = UNGUIDED if self._is_external else math.exp(self._log_multiplier)
        return replace(reward, total=reward.total + fraction * added)

    def _adapt(self, elapsed: float) -> None:
        """Raise the multiplier while success falls short of its target, and else lower it."""
        self._best_rate = max(self._best_rate, self._success_rate)
        shortfall = (max(0.9 * self._best_rate, ENOUGH) - self._success_rate) / 0.05
        change = ANNEALING * elapsed * max(min(shortfall, 2), -1)
        self._log_multiplier = min(self._log_multiplier + change, 0)
