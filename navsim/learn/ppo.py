"""Proximal policy optimisation whose result does not depend on the reward's scale.

The critic learns standardised returns, the actor standardised advantages, and no constant is
ever added to a quantity that has the reward's units.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from navsim.env.environment import Environment, Step
from navsim.learn.adam import Adam
from navsim.learn.policy import NetworkPolicy, RunningMoments, mlp
from navsim.learn.settings import PPOSettings

TINY = 1e-30  # guards against 0 / 0 alone


def advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    gae_lambda: float,
) -> Tensor:
    """Generalised advantage estimates, all of shape (time, environments).

    `next_values` are of the states before any reset, so a time-out is bootstrapped.
    """
    estimates = rewards + gamma * next_values * ~terminated - values
    carry = gamma * gae_lambda * ~(terminated | truncated)
    for step in reversed(range(len(rewards) - 1)):
        estimates[step] += carry[step] * estimates[step + 1]
    return estimates


class Rollout(NamedTuple):
    """What was seen, done and paid, by time and environment."""

    encoded: Tensor  # one more in time than the rest: it ends with where they stand now
    noise: Tensor  # in standard deviations
    actions: Tensor
    rewards: Tensor
    terminated: Tensor
    truncated: Tensor
    cut_short: list[Tensor]  # the last observations of the episodes that timed out


class Batch(NamedTuple):
    """What is learnt from, with a row for each step."""

    inputs: Tensor
    actions: Tensor
    log_densities: Tensor
    gains: Tensor  # standardised advantages
    targets: Tensor  # standardised returns


class PPO:
    def __init__(
        self, env: Environment, settings: PPOSettings, budget: int, seed: int, device: str
    ) -> None:
        self._env, self._settings, self._budget, self._device = env, settings, budget, device
        self._random = torch.Generator().manual_seed(seed)
        self.policy = NetworkPolicy(env.observed, env.actions, settings.hidden, self._random)
        if settings.initial_action:
            *_, last_bias = self.policy.actor.parameters()
            last_bias.data.copy_(torch.tensor(settings.initial_action))
        self._features = self.policy.features
        self._critic = mlp([self._features.size, *settings.hidden, 1], 0.1, self._random)
        self._returns = RunningMoments()
        self._model = nn.ModuleList([self.policy, self._critic, self._returns])
        log_std = torch.full((len(env.actions.names),), math.log(settings.initial_std))
        self._model.log_std = self._log_std = nn.Parameter(log_std)
        self._adam = Adam(self._model.to(device).parameters(), settings.max_grad_norm)
        self.steps = 0

    @property
    def progress(self) -> float:
        return min(self.steps / self._budget, 1.0)

    def iterate(self, take: Callable[[Tensor], Step]) -> dict[str, float]:
        """Collect one rollout, by calling `take` with each action, and learn from it."""
        rate = self._settings.learning_rate * (1 - self.progress)
        if self._features.moments.count == 0:
            self._features.moments.update(self._encoded())
            self._features.moments.variance += 0.1  # at the start some readings are all alike
        rollout = self._collect(take)
        losses = self._learn(self._appraise(rollout), rate)
        # Only now, so that the update saw the inputs that the rollout acted on.
        self._features.moments.update(rollout.encoded[:-1].flatten(0, 1))
        return {**losses, "action_std": self._log_std.exp().mean().item(), "learning_rate": rate}

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": self._model.state_dict(),
            "adam": (self._adam.moments, self._adam.steps),
            "random": self._random.get_state(),
            "steps": self.steps,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._model.load_state_dict(state["model"])
        moments, self._adam.steps = state["adam"]
        self._adam.moments.copy_(moments)
        self._random.set_state(state["random"])
        self.steps = state["steps"]

    @torch.inference_mode()
    def _collect(self, take: Callable[[Tensor], Step]) -> Rollout:
        env, device = self._env, self._device
        length = min(self._settings.rollout, math.ceil((self._budget - self.steps) / env.num_envs))
        shape = (length, env.num_envs, len(env.actions.names))
        noise = torch.randn(shape, generator=self._random).to(device)
        seen, actions, paid, final = [], [], [], []
        for deviation in noise * self._log_std.exp():
            seen.append(self._encoded())
            actions.append(self.policy.actor(self._features.standardise(seen[-1])) + deviation)
            step = take(actions[-1].cpu())
            t = step.transition
            paid.append((step.reward.total, t.terminated, t.truncated))
            if len(step.done) and t.truncated.any():
                final.append(env.observe(step.final)[t.truncated])
        self.steps += length * env.num_envs
        rewards, terminated, truncated = (
            torch.stack(p).to(device) for p in zip(*paid, strict=True)
        )
        encoded = torch.stack([*seen, self._encoded()])
        return Rollout(encoded, noise, torch.stack(actions), rewards, terminated, truncated, final)

    @torch.inference_mode()
    def _appraise(self, rollout: Rollout) -> Batch:
        inputs = self._features.standardise(rollout.encoded)
        values = self._value(inputs)
        values, next_values = values[:-1], values[1:].clone()
        if rollout.cut_short:
            last = torch.cat(rollout.cut_short).to(self._device)
            next_values[rollout.truncated] = self._value(self._features(last))
        ends = rollout.terminated, rollout.truncated
        discounts = self._env.gamma, self._settings.gae_lambda
        gains = advantages(rollout.rewards, values, next_values, *ends, *discounts).flatten()
        returns = gains + values.flatten()
        if memory := self._settings.return_memory:
            self._returns.count.clamp_(max=memory * len(returns))
        self._returns.update(returns)
        return Batch(
            inputs[:-1].flatten(0, 1),
            rollout.actions.flatten(0, 1),
            self._log_density(rollout.noise).flatten(),
            (gains - gains.mean()) / gains.std(correction=0).clamp(min=TINY),
            (returns - self._returns.mean) / self._returns.variance.sqrt().clamp(min=TINY),
        )

    def _learn(self, batch: Batch, rate: float) -> dict[str, float]:
        settings, size, records = self._settings, len(batch.inputs), []
        for _ in range(settings.epochs):
            order = torch.randperm(size, generator=self._random).to(self._device)
            for rows in order.tensor_split(math.ceil(size / settings.minibatch)):
                inputs, actions, old, gains, targets = (x.index_select(0, rows) for x in batch)
                noise = (actions - self.policy.actor(inputs)) / self._log_std.exp()
                log_ratio = (self._log_density(noise) - old).clamp(max=20)
                ratio = log_ratio.exp()
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                policy_loss = -torch.min(ratio * gains, clipped * gains).mean()
                value_loss = nn.functional.mse_loss(self._critic(inputs).squeeze(-1), targets)
                loss = policy_loss + value_loss / 2 - settings.entropy * self._log_std.sum()
                self._adam.minimise(loss, rate)
                with torch.no_grad():
                    kl = (ratio - 1 - log_ratio).mean()
                    records.append(torch.stack([policy_loss, value_loss, kl]))
        means = torch.stack(records).mean(0)
        if not means.isfinite().all():
            raise FloatingPointError(
                "PPO's loss is no longer finite. Lower learner.learning_rate, and check that "
                "the task's readings stay finite."
            )
        return dict(zip(("policy_loss", "value_loss", "kl"), means.tolist(), strict=True))

    def _encoded(self) -> Tensor:
        return self._features.encode(self._env.observe().to(self._device))

    def _value(self, inputs: Tensor) -> Tensor:
        standard: Tensor = self._critic(inputs).squeeze(-1)
        return self._returns.mean + standard * self._returns.variance.sqrt()

    def _log_density(self, noise: Tensor) -> Tensor:
        """Of an action that lies `noise` deviations from the mean, up to a constant."""
        return -(noise.square() / 2 + self._log_std).sum(-1)
