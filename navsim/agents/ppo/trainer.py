"""Proximal policy optimisation whose result does not depend on the reward's scale.

The critic learns standardised returns, the actor standardised advantages, and no constant is
ever added to a quantity that has the reward's units.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from navsim.agents.features import RunningMoments
from navsim.agents.learner import Trainer, TrainingSetup
from navsim.agents.ppo.batches import Batch, estimate_advantages
from navsim.agents.ppo.distributions import Categorical, Gaussian
from navsim.agents.ppo.gradients import Adam, Backprop
from navsim.agents.ppo.influence import MOST_ENVS, Influence
from navsim.agents.ppo.networks import DISCRETE, Actor, DiscreteActor, mlp
from navsim.common.settings import Count, NonNegative, Positive, Share
from navsim.env.environment import Environment

TINY = 1e-30  # guards against 0 / 0 alone
CRITIC_KEYS = ("1.", "2.")  # in the model's state: the critic, and the moments of its returns
MOMENTS_STRIDE = 4  # neighbouring steps are so alike that the inputs' moments need few of them


@dataclass(frozen=True)
class PPOSettings:
    """conf/learner/ppo.yaml has the defaults, and says what each does."""

    hidden: Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Field(max_length=8)]
    rollout: Count
    epochs: Count
    minibatch: Count
    learning_rate: NonNegative
    gae_lambda: Share
    clip: Positive
    entropy: NonNegative
    initial_action: tuple[float, ...]
    initial_std: Positive
    max_grad_norm: Positive
    return_memory: Count | None = None
    overshoot_penalty: NonNegative = 0.0
    subsample: Annotated[float, Field(gt=0, le=1)] = 1.0


class Experience(NamedTuple):
    """One rollout, by time and environment."""

    encoded: list[Tensor]  # the observations, not standardised
    inputs: Tensor  # one more in time than the rest: it ends with where they stand now
    outputs: Tensor  # the actor's
    samples: Tensor
    rewards: Tensor
    terms: Tensor  # the weighted terms, in a last dimension, of the first MOST_ENVS environments
    term_names: tuple[str, ...]  # with the costs that `require` adds
    terminated: Tensor
    truncated: Tensor
    final_observations: list[Tensor]  # the last observations of the episodes that timed out


class PPOTrainer(Trainer):
    """Alternates between collecting a rollout and learning from it for a few epochs."""

    def __init__(self, env: Environment, settings: PPOSettings, setup: TrainingSetup) -> None:
        assert setup.steps
        self._env = env
        self._settings = settings
        self._budget = setup.steps
        self._device = setup.device
        self._seed = setup.seed
        self._build(is_discrete=bool(env.actions.tables))

    def _build(self, is_discrete: bool) -> None:
        """Create the actor, the critic, the action distribution and the optimiser."""
        env = self._env
        settings = self._settings
        device = self._device
        self._random = torch.Generator().manual_seed(self._seed)
        actor_class = DiscreteActor if is_discrete else Actor
        self._policy = actor_class(env.observed, env.actions, settings.hidden, self._random)
        if settings.initial_action and not is_discrete:
            *_, last_bias = self._policy.actor.parameters()
            last_bias.data[: len(settings.initial_action)] = torch.tensor(settings.initial_action)
        self._features = self._policy.features
        critic_sizes = [self._features.size, *settings.hidden, 1]
        critic = mlp(critic_sizes, last_gain=0.1, generator=self._random)
        self._returns = RunningMoments()
        self._model = nn.ModuleList([self._policy, critic, self._returns])
        self._distribution: Categorical | Gaussian
        if is_discrete:
            self._distribution = Categorical(list(map(torch.from_numpy, env.actions.tables)))
        else:
            self._distribution = Gaussian(
                len(env.actions.names), settings.initial_std, settings.overshoot_penalty
            )
            self._model.log_std = self._distribution.log_std
        self._model.to(device)
        self._adam = Adam(list(self._model.parameters()), settings.max_grad_norm)
        self._actor = Backprop(self._policy.actor)
        self._critic = Backprop(critic)
        self._critic_body = critic[:-1]
        self._influence = Influence(env.gamma, settings.gae_lambda)
        self._shares: dict[str, float] = {}

    def update(self) -> dict[str, float]:
        """Collect one rollout, and learn from it."""
        progress = min(self._env.env_steps / self._budget, 1.0)
        rate = self._settings.learning_rate * (1 - progress)
        if self._features.moments.count == 0:
            self._features.moments.update(self._encoded())
            self._features.moments.variance += 0.1  # at the start some inputs are all alike
        experience = self._collect()
        self._shares = self._measure_influence(experience)
        losses = self._learn(self._make_batch(experience), rate)
        # Only now, so that the update saw the inputs that the policy acted on.
        self._features.moments.update(torch.cat(experience.encoded[::MOMENTS_STRIDE]))
        return {**losses, **self._distribution.summary(experience.outputs), "learning_rate": rate}

    def influence(self) -> Mapping[str, float]:
        return self._shares

    def policy_state(self) -> dict[str, Any]:
        return self._policy.state_dict()

    def state_dict(self) -> dict[str, Any]:
        return {
            "model": self._model.state_dict(),
            "adam": (self._adam.moments, self._adam.steps),
            "random": self._random.get_state(),
            "steps": self._env.env_steps,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._build(is_discrete=f"0.{DISCRETE}" in state["model"])
        self._model.load_state_dict(state["model"])
        moments, self._adam.steps = state["adam"]
        self._adam.moments.copy_(moments)
        self._random.set_state(state["random"])

    def warm_start(self, state: Mapping[str, Any], same_reward: bool) -> None:
        """Begin with another run's policy. Its critic is of use only under the reward it learnt."""
        self._build(is_discrete=f"0.{DISCRETE}" in state["model"])
        dropped = () if same_reward else CRITIC_KEYS
        kept = {key: value for key, value in state["model"].items() if not key.startswith(dropped)}
        self._model.load_state_dict(kept, strict=False)

    @torch.inference_mode()
    def _collect(self) -> Experience:
        """Play one rollout with exploration noise. The last one is cut short to fit the budget."""
        env = self._env
        device = self._device
        steps_left = math.ceil((self._budget - env.env_steps) / env.num_envs)
        length = min(self._settings.rollout, steps_left)
        noise = self._distribution.noise((length, env.num_envs), self._random).to(device)
        standardise = self._features.standardiser()
        inputs = torch.empty(length + 1, env.num_envs, self._features.size, device=device)
        encoded = []
        outputs = []
        samples = []
        rewards = []
        terms = []
        terminated = []
        truncated = []
        final_observations = []
        for time, step_noise in enumerate(noise):
            encoded.append(self._encoded())
            inputs[time] = standardise(encoded[-1])
            output = self._actor.forward(inputs[time])
            sample, action = self._distribution.sample(output, step_noise)
            step = env.step(action.cpu().numpy())
            t = step.transition
            outputs.append(output)
            samples.append(sample)
            rewards.append(step.reward.total)
            terms.append(step.reward.weighted_table[:, :MOST_ENVS])
            terminated.append(t.terminated)
            truncated.append(t.truncated)
            if len(step.done) and t.truncated.numpy().any():
                final_observations.append(env.observe_final()[t.truncated])
        inputs[-1] = standardise(self._encoded())
        return Experience(
            encoded=encoded,
            inputs=inputs,
            outputs=torch.stack(outputs).to(device),
            samples=torch.stack(samples).to(device),
            rewards=torch.stack(rewards).to(device),
            terms=torch.stack(terms).transpose(1, 2).to(device),
            term_names=step.reward.names,
            terminated=torch.stack(terminated).to(device),
            truncated=torch.stack(truncated).to(device),
            final_observations=final_observations,
        )

    @torch.inference_mode()
    def _measure_influence(self, experience: Experience) -> dict[str, float]:
        shares = self._influence.shares(
            hidden=self._critic_body(experience.inputs[:, :MOST_ENVS]),
            rewards=experience.terms,
            terminated=experience.terminated[:, :MOST_ENVS],
            truncated=experience.truncated[:, :MOST_ENVS],
        )
        return dict(zip(experience.term_names, shares, strict=True))

    @torch.inference_mode()
    def _make_batch(self, experience: Experience) -> Batch:
        """Compute a rollout's advantages and the critic's targets, and flatten it into rows."""
        inputs = experience.inputs
        all_values = self._value(inputs)
        values = all_values[:-1]
        next_values = all_values[1:].clone()
        if experience.final_observations:
            last = torch.cat(experience.final_observations).to(self._device)
            next_values[experience.truncated] = self._value(self._features(last))
        advantages = estimate_advantages(
            rewards=experience.rewards,
            values=values,
            next_values=next_values,
            terminated=experience.terminated,
            truncated=experience.truncated,
            gamma=self._env.gamma,
            gae_lambda=self._settings.gae_lambda,
        ).flatten()
        returns = advantages + values.flatten()
        memory = self._settings.return_memory
        if memory:
            self._returns.count.clamp_(max=memory * len(returns))
        self._returns.update(returns)
        log_probs = self._distribution.log_prob(experience.outputs, experience.samples)
        advantage_std = advantages.std(correction=0).clamp(min=TINY)
        return_std = self._returns.variance.sqrt().clamp(min=TINY)
        return Batch(
            inputs=inputs[:-1].flatten(0, 1),
            samples=experience.samples.flatten(0, 1),
            log_probs=log_probs.flatten(),
            advantages=(advantages - advantages.mean()) / advantage_std,
            targets=(returns - self._returns.mean) / return_std,
            weights=torch.ones_like(advantages),
        )

    @torch.inference_mode()
    def _learn(self, batch: Batch, rate: float) -> dict[str, float]:
        """Train on the batch for all epochs, and return the mean losses."""
        epochs = [self._epoch(batch, rate) for _ in range(self._settings.epochs)]
        means = torch.stack(epochs).mean(0)
        if not means.isfinite().all():
            raise FloatingPointError(
                "PPO's loss is no longer finite. Lower learner.learning_rate, and check that "
                "the task's quantities stay finite."
            )
        return dict(zip(("policy_loss", "value_loss", "kl"), means.tolist(), strict=True))

    def _epoch(self, batch: Batch, rate: float) -> Tensor:
        """Train for one epoch. Return the policy's loss, the critic's, and the KL divergence."""
        settings = self._settings
        records = []
        for minibatch in batch.minibatches(settings.minibatch, settings.subsample, self._random):
            records.append((*self._backward(minibatch), minibatch.weights))
            self._adam.step(rate)
        surrogates, errors, log_ratios, weights = map(torch.cat, zip(*records, strict=True))
        kl = log_ratios.expm1() - log_ratios
        return torch.stack([-surrogates, errors.square(), kl]) @ weights / weights.sum()

    def _backward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Set the gradient of `-surrogates + errors ** 2 / 2`, and of the distribution's own terms.

        Returns the clipped surrogates, the critic's errors, and the log probability ratios.
        """
        settings = self._settings
        distribution = self._distribution
        shares = batch.weights / len(batch.weights)  # of each row in a mean
        outputs = self._actor.forward(batch.inputs)
        log_ratios = distribution.log_prob(outputs, batch.samples) - batch.log_probs
        ratios = log_ratios.clamp_(max=20).exp()
        unclipped = ratios * batch.advantages
        clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip) * batch.advantages
        surrogates = torch.minimum(unclipped, clipped)
        weights = unclipped * (surrogates == unclipped) * shares  # a clipped one has no slope
        gradient = distribution.backward(outputs, batch.samples, weights, settings.entropy)
        self._actor.backward(gradient)

        errors = self._critic.forward(batch.inputs).squeeze(1) - batch.targets
        self._critic.backward((errors * shares).unsqueeze(1))
        return surrogates, errors, log_ratios

    def _encoded(self) -> Tensor:
        """Return the present observations, encoded but not standardised."""
        encoded = self._features.encode(self._env.observe().numpy())
        return torch.from_numpy(encoded).to(self._device)

    def _value(self, inputs: Tensor) -> Tensor:
        """Return the critic's values for standardised inputs, in the reward's units."""
        # In parts, whose hidden layers stay in the processor's cache.
        parts = inputs.flatten(0, -2).split(self._settings.minibatch)
        standard = torch.cat([self._critic.forward(part) for part in parts]).view(inputs.shape[:-1])
        return self._returns.mean + standard * self._returns.variance.sqrt()
