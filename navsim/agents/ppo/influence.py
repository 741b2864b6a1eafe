"""Each reward term's share of the learning signal.

PPO learns from advantages, and an advantage is linear in the reward, so it is a sum over the terms.
A term's influence is the covariance of its part with that sum, over the sum's variance.
"""

import torch
from torch import Tensor

from navsim.agents.ppo.batches import estimate_advantages

MOST_ENVS = 64  # that are measured: enough for a steady curve, at a small cost
MOST_FEATURES = 128
RIDGE = 1e-3


class Influence:
    """Splits advantages by term. It only watches, and so cannot change what is learnt.

    A term's advantage needs that term's own value function. Each is fitted by least squares to the
    critic's last hidden layer.
    """

    def __init__(self, gamma: float, gae_lambda: float) -> None:
        self._gamma = gamma
        self._gae_lambda = gae_lambda
        self._heads: Tensor | None = None  # (features, terms)

    def shares(
        self, hidden: Tensor, rewards: Tensor, terminated: Tensor, truncated: Tensor
    ) -> list[float]:
        """Return each term's influence in a rollout. They add up to 1, or are NaN with no signal.

        Args:
            hidden: The critic's last hidden layer, with one more step in time than the rest.
            rewards: The weighted terms, of shape (time, environments, terms).
            terminated: Flags of shape (time, environments).
            truncated: Flags of time-outs, of that shape too.
        """
        # A column of ones gives the bias.
        features = torch.nn.functional.pad(hidden[..., :MOST_FEATURES], (0, 1), value=1)
        if self._heads is None or self._heads.shape[1] != rewards.shape[2]:
            self._heads = features.new_zeros(features.shape[2], rewards.shape[2])
        terminated = terminated.unsqueeze(2)
        truncated = truncated.unsqueeze(2)

        # The hidden layer has moved since the last rollout, so the heads are fitted to it first.
        values = features @ self._heads
        returns = values[:-1] + self._advantages(rewards, values, terminated, truncated)
        self._heads = _least_squares(features[:-1].flatten(0, 1), returns.flatten(0, 1))

        advantages = self._advantages(rewards, features @ self._heads, terminated, truncated)
        parts = advantages.flatten(0, 1).double()
        total = parts.sum(1)
        covariances = (total - total.mean()) @ parts
        return (covariances / covariances.sum()).tolist()

    def _advantages(
        self, rewards: Tensor, values: Tensor, terminated: Tensor, truncated: Tensor
    ) -> Tensor:
        # After a time-out the next row is another episode's, so the value a step earlier stands in.
        next_values = torch.where(truncated, values[:-1], values[1:])
        return estimate_advantages(
            rewards=rewards,
            values=values[:-1],
            next_values=next_values,
            terminated=terminated,
            truncated=truncated,
            gamma=self._gamma,
            gae_lambda=self._gae_lambda,
        )


def _least_squares(features: Tensor, targets: Tensor) -> Tensor:
    """Return the weights of a ridge regression, with a column for each target."""
    gram = (features.t() @ features).double()
    gram.diagonal().add_(RIDGE * gram.diagonal().mean())
    weights: Tensor = torch.linalg.solve(gram, (features.t() @ targets).double())
    return weights.float()
