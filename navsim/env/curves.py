"""Training curves that favour neither short episodes nor long ones."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from navsim.env.scoring import Step
from navsim.env.types import Array, State

LEAST_WINDOW = 100  # episodes; a lone environment, as in Q-learning, averages over fewer


class Curves:
    """Averages episodes in the order in which they started.

    Environments start together and short episodes end first, so the mean of those that have
    just ended is biased. Here an episode counts only once all that started before it have
    ended. The price is a lag of up to one episode.
    """

    def __init__(self, num_envs: int) -> None:
        self._window = max(num_envs, min(LEAST_WINDOW, 10 * num_envs))
        self._order = np.arange(num_envs)  # each running episode's place in the order
        self._started = num_envs
        self._counted = 0
        self._keys: list[str] = []
        self._outcomes: list[str] = []
        self._metrics: list[str] = []
        self._sums = np.zeros((0, num_envs))  # weighted terms, raw terms, length
        self._ended: list[Array] = []  # columns: place in the order, sums, outcomes, metrics
        self._actions: list[Tensor] = []

    def record(self, step: Step) -> None:
        reward = step.reward
        t = step.transition
        ended = {name: flag.numpy()[step.done] for name, flag in t.outcome.items()}
        tables = reward.weighted_table.numpy(), reward.raw_table.numpy()
        self.add(reward.names, *tables, step.done, ended, step.metrics)
        self._actions.append(t.action)

    def restart(self, envs: Array) -> None:
        """Forget the steps of episodes that were abandoned."""
        self._sums[:, envs] = 0

    def add(
        self,
        terms: Sequence[str],
        weighted: Array,
        raw: Array,
        done: Array,
        ended: State,
        metrics: State | None = None,
    ) -> None:
        """Add one step.

        The tables have shape (terms, environments). The outcomes and metrics are those of the
        episodes that are done.
        """
        if self._sums.size == 0:
            self._keys = [f"{kind}/{term}" for kind in ("reward", "reward_raw") for term in terms]
            self._sums = np.zeros((len(self._keys) + 1, len(self._order)))
        self._sums[: len(terms)] += weighted
        self._sums[len(terms) : -1] += raw
        self._sums[-1] += 1
        if len(done):
            metrics = metrics or {}
            self._outcomes = list(ended)
            self._metrics = list(metrics)
            self._ended.append(
                np.vstack(
                    [self._order[done], self._sums[:, done], *ended.values(), *metrics.values()]
                )
            )
            self._sums[:, done] = 0
            self._order[done] = self._started + np.arange(len(done))
            self._started += len(done)

    def row(self) -> dict[str, float]:
        """Return the latest averages. Keys with no data yet are left out."""
        return {**self._episode_means(), **self._action_means()}

    def _episode_means(self) -> dict[str, float]:
        complete = int(self._order.min())
        if complete < len(self._order):
            return {}
        ended = np.hstack(self._ended)
        # Every episode since the last row, and enough earlier ones to steady the mean.
        first = min(self._counted, complete - self._window)
        chosen = ended[1:, (first <= ended[0]) & (ended[0] < complete)]
        self._ended = [ended[:, ended[0] >= complete - self._window]]
        self._counted = complete
        keys = [*self._keys, "episode/length", *(f"outcome/{name}" for name in self._outcomes)]
        means = dict(zip(keys, chosen[: len(keys)].mean(axis=1).tolist(), strict=True))
        for name, values in zip(self._metrics, chosen[len(keys) :], strict=True):
            known = values[np.isfinite(values)]
            if len(known):
                means[f"metric/{name}"] = float(known.mean())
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
