"""Training curves that favour neither short episodes nor long ones."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from navsim.env.environment import Step
from navsim.env.task import Array

LEAST_WINDOW = 100  # episodes; a lone environment, as in Q-learning, averages over fewer


class Curves:
    """Averages episodes in the order in which they started.

    Environments start together and short episodes end first, so the mean of those that have
    just ended is biased. Here an episode counts only once all that started before it have
    ended. The price is a lag of up to one episode.
    """

    def __init__(self, num_envs: int) -> None:
        self._window = max(num_envs, min(LEAST_WINDOW, 10 * num_envs))
        self._tickets = np.arange(num_envs)  # each running episode's place in the order
        self._issued = num_envs
        self._counted = 0
        self._keys: list[str] = []
        self._sums = np.zeros((0, num_envs))  # weighted terms, raw terms, length
        self._ended: list[Array] = []  # columns: ticket, sums, outcomes
        self._actions: list[Tensor] = []

    def record(self, step: Step) -> None:
        reward, t, done = step.reward, step.transition, step.done
        terms = len(reward.names)
        if not self._keys:
            self._keys = _keys(reward.names, t.outcome)
            self._sums = np.zeros((2 * terms + 1, len(self._tickets)))
        self._sums[:terms] += reward.weighted_table.numpy()
        self._sums[terms:-1] += reward.raw_table.numpy()
        self._sums[-1] += 1
        self._actions.append(t.action)
        if len(done):
            outcomes = [flag.numpy()[done] for flag in t.outcome.values()]
            self._ended.append(np.vstack([self._tickets[done], self._sums[:, done], *outcomes]))
            self._sums[:, done] = 0
            self._tickets[done] = self._issued + np.arange(len(done))
            self._issued += len(done)

    def row(self) -> dict[str, float]:
        """The latest averages. Keys with no data yet are left out."""
        return {**self._episode_means(), **self._action_means()}

    def _episode_means(self) -> dict[str, float]:
        complete = int(self._tickets.min())
        if complete < len(self._tickets):
            return {}
        ended = np.hstack(self._ended)
        # Every episode since the last row, and enough earlier ones to steady the mean.
        first = min(self._counted, complete - self._window)
        chosen = ended[1:, (first <= ended[0]) & (ended[0] < complete)]
        self._ended, self._counted = [ended[:, ended[0] >= complete - self._window]], complete
        means = dict(zip(self._keys, chosen.mean(axis=1).tolist(), strict=True))
        total = sum(value for key, value in means.items() if key.startswith("reward/"))
        return {"episode/return": total, **means}

    def _action_means(self) -> dict[str, float]:
        if not self._actions:
            return {}
        size = torch.cat(self._actions).abs()
        self._actions = []
        return {
            "action/mean": size.mean().item(),
            "action/peak": size.max().item(),
            "action/clipped": (size >= 1).float().mean().item(),
        }


def _keys(terms: tuple[str, ...], outcomes: Mapping[str, Tensor]) -> list[str]:
    return [
        *(f"reward/{term}" for term in terms),
        *(f"reward_raw/{term}" for term in terms),
        "episode/length",
        *(f"outcome/{name}" for name in outcomes),
    ]
