"""The table of a run's metrics, and those of them that are gathered step by step."""

from collections.abc import Collection, Mapping
from typing import cast

import numpy as np

from navsim.common.errors import ConfigError
from navsim.env.interfaces import Metric
from navsim.env.settings import MetricSettings
from navsim.env.state import BatchState
from navsim.env.task import Task
from navsim.env.task_env import TaskEnv
from navsim.env.types import Array, Reduce
from navsim.reward.expression.expression import Expression
from navsim.reward.transition import Transition

# The columns of episodes.csv, and the metrics of every sweep.
RESERVED = (
    "episode",
    "seed",
    "episode_seed",
    "variant",
    "scene",
    "outcome",
    "steps",
    "episode_length",
    "return",
    "discounted_return",
    "baseline_return",
    "success_auc",
    "training_sim_success_rate",
)
UNDECLARED = Metric("A metric that its task does not describe")


def metric_table(task: Task, users_metrics: Mapping[str, MetricSettings]) -> dict[str, Metric]:
    """Describe the task's metrics and the user's, which replace any of the same name."""
    table = dict(task.metric_table())
    for name, settings in users_metrics.items():
        table[name] = ExpressionMetric(name, settings).description(task)
    return table


def main_metrics(table: Mapping[str, Metric], users: Collection[str]) -> list[str]:
    """Return the metrics that a sweep tests: the task's main ones, or else all, and the user's."""
    has_main = any(metric.is_main for metric in table.values())
    return [
        name for name, metric in table.items() if metric.is_main or name in users or not has_main
    ]


def declares_its_metrics(task: Task) -> bool:
    """Return whether `metric_table` can be taken to list all that the task measures.

    It cannot if a subclass wrote `metrics` and left the table as it was.
    """
    for cls in type(task).__mro__:
        if "metric_table" in vars(cls):
            return True
        if "metrics" in vars(cls):
            return False
    return True


class ExpressionMetric:
    """A metric that a config defines. Calling it gives its value on a step."""

    def __init__(self, name: str, settings: MetricSettings) -> None:
        self.settings = settings
        self._value = Expression(settings.expr, f"metrics.{name}.expr")
        self._gate = None
        if settings.when is not None:
            self._gate = Expression(settings.when, f"metrics.{name}.when", is_condition=True)

    def __call__(self, t: Transition) -> Array:
        values = self._value.number(t).numpy()
        if self._gate is None:
            return values
        return np.where(self._gate.flag(t).numpy(), values, np.nan)

    def description(self, task: Task) -> Metric:
        """Return its row of the table. It has a unit if it is one of the task's quantities."""
        expr = str(self.settings.expr)
        reduce = self.settings.reduce
        quantity = task.quantities().get(expr)
        return Metric(
            doc=f"The {reduce} of {expr}",
            unit=quantity.unit if quantity and reduce != "sum" else "",
            is_fraction=self._value.is_flag and reduce != "sum",
            has_tail=reduce == "min" and not self._value.is_flag,
            by_step=self.settings,
        )


class EpisodeMetrics:
    """Gathers the user's metrics over each episode, and the task's curves if `with_curves`."""

    def __init__(
        self, env: TaskEnv, users_metrics: Mapping[str, MetricSettings], with_curves: bool
    ) -> None:
        rates = [f"{outcome}_rate" for outcome in env.outcomes]
        taken = sorted(users_metrics.keys() & {*RESERVED, *rates})
        if taken:
            name = taken[0]
            raise ConfigError(f"metrics.{name}: navsim reports something by that name. Rename it.")
        self.expressions = {
            name: ExpressionMetric(name, settings) for name, settings in users_metrics.items()
        }
        self.table = metric_table(env.task, users_metrics)
        self._env = env
        self._with_curves = with_curves
        self._reductions: dict[str, _Reduction] = {}

    def record(self, t: Transition, done: Array) -> dict[str, Array]:
        """Add a step, and return the metrics of the episodes that are `done`.

        A metric is NaN where no step counted.
        """
        for name, (reduce, values) in self._measure(t).items():
            if name not in self._reductions:
                self._reductions[name] = _Reduction(reduce, len(values))
            self._reductions[name].add(values)
        if not len(done):
            return {}
        return {name: reduction.finish(done) for name, reduction in self._reductions.items()}

    def _measure(self, t: Transition) -> dict[str, tuple[Reduce, Array]]:
        """Return each metric's reduction, and its values on this step."""
        measures: dict[str, tuple[Reduce, Array]] = {}
        if self._with_curves:
            before = cast(BatchState, t.before).arrays
            after = cast(BatchState, t.after).arrays
            measures.update(self._env.task.step_metrics(before, after))
        for name, metric in self.expressions.items():
            measures[name] = (metric.settings.reduce, metric(t))
        return measures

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
        if self._kind == "min":
            np.fmin(totals, values, out=totals)
        elif self._kind == "max":
            np.fmax(totals, values, out=totals)
        elif self._kind == "last":
            np.copyto(totals, values, where=~np.isnan(values))
        else:
            counts = ~np.isnan(values)
            self._counts += counts
            addends = values**2 if self._kind == "rms" else values
            np.add(totals, addends, out=totals, where=counts)

    def finish(self, envs: Array) -> Array:
        """Return the results of these environments' episodes, and start them afresh."""
        results = self._totals[envs]
        counts = self._counts[envs]
        self._totals[envs] = self._empty
        self._counts[envs] = 0
        if self._kind in ("mean", "rms"):
            results /= np.where(counts, counts, np.nan)
        return np.sqrt(results) if self._kind == "rms" else results
