"""The cost of a step: by how much it moves an episode's metric the wrong way."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

import numpy as np
import torch

from navsim.agents.episodes import Recorder
from navsim.config.requirements import RAW
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.metrics import UNDECLARED, ExpressionMetric
from navsim.env.scoring import Step
from navsim.env.settings import MetricSettings
from navsim.env.state import BatchState
from navsim.env.types import Array, Reduce
from navsim.reward.manager import Reward

MEMORY = 50_000  # steps, over which a metric's usual level is averaged
LEAST_DECAY = 0.9  # so that even a very large batch is averaged over about ten steps
# A learner looks past a time-out, so a cost there teaches little. A bonus for success does.
OF_OUTCOMES = {"success": "(success - failure) / 2", "timeout": "(timeout - success) / 2"}
EXACT_FORMS = {
    "sum": "{}",
    "min": "the change in the episode's least {}",
    "max": "the change in the episode's greatest {}",
    "last": "the change in {}",
}


class Definition(NamedTuple):
    """A metric, step by step."""

    text: str
    reduce: Reduce
    values: Callable[[Step], Array]  # NaN where a step does not count
    is_stand_in: bool = False  # the task's own choice of values, whose RMS has another unit


def definition_of(name: str, cfg: RunConfig, env: Environment) -> Definition:
    """Return the most direct definition of a metric.

    Failing all others, that is its value when the episode ends.
    """
    task = cfg.task
    outcome = name.removesuffix("_rate")
    settings = cfg.metric_table.get(name, UNDECLARED).by_step
    if settings:
        metric = ExpressionMetric(name, settings)
        when = f" when {settings.when}" if settings.when else ""
        return Definition(
            text=f"{settings.expr}{when}",
            reduce=settings.reduce,
            values=lambda step: metric(step.transition),
            is_stand_in=name not in cfg.settings.metrics,
        )
    if name == "episode_length":
        return Definition("1", "sum", lambda step: np.ones(env.num_envs))
    if name.startswith(RAW):
        return Definition(name, "sum", lambda step: step.reward.raw[name.removeprefix(RAW)].numpy())
    if outcome != name and outcome in env.outcomes:
        text = OF_OUTCOMES.get(outcome, outcome)
        metric = ExpressionMetric(name, MetricSettings(text, "sum"))
        return Definition(text, "sum", lambda step: metric(step.transition))
    by_step = task.step_metrics(env.state.arrays, env.state.arrays)
    if name in by_step:

        def values(step: Step) -> Array:
            before = cast(BatchState, step.transition.before).arrays
            return env.task.step_metrics(before, step.final.arrays)[name][1]

        return Definition(f"value of {name}", by_step[name][0], values)
    recorder = Recorder(env)

    def values_at_end(step: Step) -> Array:
        at_end = np.full(env.num_envs, np.nan)
        for slot, episode in recorder.add(step, np.arange(env.num_envs)):
            at_end[slot] = env.task.metrics(episode).get(name, np.nan)
        return at_end

    return Definition(f"{name} at the episode's end", "mean", values_at_end)


class Aim(NamedTuple):
    """What a requirement asks of one of its metrics."""

    slope: float  # of the requirement's margin, by the metric
    measured: float  # the metric in the last validation
    limit: float  # the level at which the requirement would hold safely


class MetricCost:
    """What each step costs a requirement, through one of its metrics.

    For a sum or a last value, that is the step's exact effect on the margin. For the others, the
    exact effect would teach the wrong thing. A slow step lowers a mean speed, so parking would pay
    for ever; and once an episode has reached its top speed, slowing down would gain nothing. So
    those cost by how far each step lies on the wrong side of the limit.
    """

    def __init__(self, definition: Definition, num_envs: int) -> None:
        self.aim = Aim(slope=0.0, measured=0.0, limit=0.0)
        self._definition = definition
        self._levels = np.full(num_envs, np.nan)  # of each running episode
        self._decay = max(1 - num_envs / MEMORY, LEAST_DECAY)
        # Sums that forget, so that they cover about the last MEMORY steps.
        self._total = 0.0
        self._counted = 0.0
        self._episodes = 0.0

    def __call__(self, step: Step) -> Array:
        values = self._definition.values(step).astype(float)
        reduce = self._definition.reduce
        slope = self.aim.slope
        if reduce == "sum":
            return -slope * np.where(np.isfinite(values), values, 0)
        if reduce in ("mean", "rms"):
            return np.maximum(-slope * self._above_limit(values, step), 0)
        if self._limits_every_step:
            return self._breach(values, step)
        return -slope * self._change_in_level(values, step)

    def formula(self) -> str:
        """Describe the cost in words."""
        text = self._definition.text
        reduce = self._definition.reduce
        slope = self.aim.slope
        side = "below" if slope > 0 else "above"
        factor = abs(slope)
        if reduce in ("mean", "rms") or self._limits_every_step:
            words = f"how far ({text}) is {side} its limit"
        else:
            words = EXACT_FORMS[reduce].format(text)
            factor = -slope
        if factor == 1:
            return words
        return f"-[{words}]" if factor == -1 else f"{factor:g} * [{words}]"

    @property
    def _limits_every_step(self) -> bool:
        """Whether it caps a greatest value or floors a least one, which any one step can breach."""
        reduce = self._definition.reduce
        return (reduce == "max" and self.aim.slope < 0) or (reduce == "min" and self.aim.slope > 0)

    def _breach(self, values: Array, step: Step) -> Array:
        """Return each step's breach of the limit, shared among an episode's usual breaches."""
        breach = self.aim.slope * (self.aim.limit - values)
        breach = np.where(breach > 0, breach, np.nan)
        self._count(breach, step)
        return np.nan_to_num(breach) * self._share_of_episode

    def _above_limit(self, values: Array, step: Step) -> Array:
        """Return by how much a step lifts its episode's mean or RMS above the limit."""
        _, measured, limit = self.aim
        if self._definition.reduce == "mean":
            self._count(values, step)
        else:
            self._count(values**2, step)
            values = abs(values)
            if self._definition.is_stand_in and measured:
                limit *= np.sqrt(self._usual) / measured
        return np.where(np.isfinite(values), values - limit, 0) * self._share_of_episode

    def _change_in_level(self, values: Array, step: Step) -> Array:
        """Return how far a step moves its episode's last, least or greatest value."""
        reduce = self._definition.reduce
        before = self._levels
        if reduce == "last":
            after = np.where(np.isnan(values), before, values)
        elif reduce == "min":
            after = np.fmin(before, values)
        else:
            after = np.fmax(before, values)
        first = self._above_usual(np.where(np.isnan(before), values, np.nan), step)
        first *= step.final.arrays["step"] > 1  # where an episode starts is not the policy's doing
        self._levels = after.copy()
        self._levels[step.done] = np.nan
        return np.where(np.isfinite(after - before), after - before, first)

    @property
    def _usual(self) -> float:
        """The mean of the values counted lately."""
        return self._total / (self._counted or 1)

    @property
    def _share_of_episode(self) -> float:
        """One over the number of steps that count in a usual episode."""
        return min(max(self._episodes, 1) / max(self._counted, 1), 1)

    def _above_usual(self, values: Array, step: Step) -> Array:
        """Count a step's values, and return each less the usual level."""
        self._count(values, step)
        return np.where(np.isfinite(values), values - self._usual, 0)

    def _count(self, values: Array, step: Step) -> None:
        """Add a step's finite values to the running sums."""
        is_valid = np.isfinite(values)
        self._total = self._decay * self._total + values[is_valid].sum()
        self._counted = self._decay * self._counted + is_valid.sum()
        self._episodes = self._decay * self._episodes + len(step.done)


class Costs:
    """Adds a term for each requirement to the reward of every step."""

    def __init__(self, parts: Mapping[str, Mapping[str, MetricCost]]) -> None:
        self._parts = parts  # by term, and then by metric
        self.weights = dict.fromkeys(parts, 0.0)

    def aim(self, term: str, aims: Mapping[str, Aim]) -> None:
        """Set what a term asks of its metrics."""
        for metric, aim in aims.items():
            self._parts[term][metric].aim = aim

    def formula(self, term: str) -> str:
        return " + ".join(part.formula() for part in self._parts[term].values())

    def __call__(self, step: Step) -> Reward:
        raw = np.zeros((len(self.weights), len(step.transition.action)), np.float32)
        for row, parts in zip(raw, self._parts.values(), strict=True):
            for part in parts.values():
                row += part(step)
        weights = np.array(list(self.weights.values()), np.float32)
        weighted = torch.from_numpy(raw * weights[:, None])
        reward = step.reward
        return Reward(
            reward.total + weighted.sum(0),
            (*reward.names, *self.weights),
            torch.cat([reward.raw_table, torch.from_numpy(raw)]),
            torch.cat([reward.weighted_table, weighted]),
        )
