"""Measures of an episode that are gathered step by step: the user's, and the task's curves."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from navsim.common.errors import ConfigError
from navsim.env.interfaces import MetricSpec
from navsim.env.settings import MetricSettings
from navsim.env.state import BatchState
from navsim.env.task_env import TaskEnv
from navsim.env.types import Array, Reduce
from navsim.reward.expression.expression import Expression
from navsim.reward.transition import Transition

# The columns of episodes.csv, and the metrics of every sweep.
RESERVED = (
    *("episode", "seed", "episode_seed", "variant", "outcome", "steps", "episode_length"),
    *("return", "discounted_return", "baseline_return", "success_auc", "training_sim_success_rate"),
)


class Metric:
    def __init__(self, name: str, settings: MetricSettings) -> None:
        where = f"metrics.{name}"
        when = settings.when
        self._value = Expression(settings.expr, f"{where}.expr")
        self.reduce = settings.reduce
        self._gate = None if when is None else Expression(when, f"{where}.when", is_condition=True)
        self.spec = MetricSpec(
            is_fraction=self._value.is_flag and self.reduce != "sum",
            has_tail=self.reduce == "min" and not self._value.is_flag,
        )

    def __call__(self, t: Transition) -> Array:
        values = self._value.number(t).numpy()
        return np.where(self._gate.flag(t).numpy(), values, np.nan) if self._gate else values


class EpisodeMetrics:
    def __init__(
        self, env: TaskEnv, users_metrics: Mapping[str, MetricSettings], of_task: bool
    ) -> None:
        taken = sorted(
            users_metrics.keys() & {*RESERVED, *(f"{outcome}_rate" for outcome in env.outcomes)}
        )
        if taken:
            name = taken[0]
            raise ConfigError(f"metrics.{name}: navsim reports something by that name. Rename it.")
        self.own = {name: Metric(name, settings) for name, settings in users_metrics.items()}
        self._env = env
        self._of_task = of_task
        self._reductions: dict[str, _Reduction] = {}

    def record(self, t: Transition, done: Array) -> dict[str, Array]:
        """Add a step, and return the metrics of the episodes that are `done`.

        A metric is NaN where no step counted.
        """
        before, after = (cast(BatchState, state).arrays for state in (t.before, t.after))
        steps = dict(self._env.task.step_metrics(before, after)) if self._of_task else {}
        steps |= {name: (metric.reduce, metric(t)) for name, metric in self.own.items()}
        for name, (reduce, values) in steps.items():
            if name not in self._reductions:
                self._reductions[name] = _Reduction(reduce, len(values))
            self._reductions[name].add(values)
        return {name: each.finish(done) for name, each in self._reductions.items() if len(done)}

    def spec(self, name: str) -> MetricSpec:
        """Return how a metric is reported: one of the user's, or else one of the task's."""
        return self.own[name].spec if name in self.own else self._env.task.metric_spec(name)

    def restart(self, envs: Array) -> None:
        for reduction in self._reductions.values():
            reduction.finish(envs)


class _Reduction:
    """Reduces the values so far in each environment's episode. A NaN does not count."""

    def __init__(self, kind: Reduce, num_envs: int) -> None:
        self._kind = kind
        self._empty = np.nan if kind in ("min", "max", "last") else 0.0
        self._totals = np.full(num_envs, self._empty)
        self._counts = np.zeros(num_envs)

    def add(self, values: Array) -> None:
        totals = self._totals
        if self._kind in ("min", "max"):
            (np.fmin if self._kind == "min" else np.fmax)(totals, values, out=totals)
        elif self._kind == "last":
            np.copyto(totals, values, where=values == values)
        else:
            counts = values == values
            self._counts += counts
            np.add(totals, values**2 if self._kind == "rms" else values, out=totals, where=counts)

    def finish(self, envs: Array) -> Array:
        results = self._totals[envs]
        counts = self._counts[envs]
        self._totals[envs] = self._empty
        self._counts[envs] = 0
        if self._kind in ("mean", "rms"):
            results /= np.where(counts, counts, np.nan)
        return np.sqrt(results) if self._kind == "rms" else results
