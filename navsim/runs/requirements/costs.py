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
FORMS = {
    "sum": "{}",
    "mean": "({}) above its usual level",
    "rms": "the square of ({}) above its usual level",
    "min": "the change in the episode's least {}",
    "max": "the change in the episode's greatest {}",
    "last": "the change in {}",
}


class Definition(NamedTuple):
    """A metric, step by step."""

    text: str
    reduce: Reduce
    values: Callable[[Step], Array]  # NaN where a step does not count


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
            f"{settings.expr}{when}", settings.reduce, lambda step: metric(step.transition)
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


class Influence:
    """What each step adds to its episode's metric, to first order and less a constant.

    A mean is measured from its usual level. Otherwise a shorter episode would always cost less.
    """

    def __init__(self, definition: Definition, num_envs: int) -> None:
        self._definition = definition
        self.text = FORMS[definition.reduce].format(definition.text)
        self._levels = np.full(num_envs, np.nan)  # of each running episode
        # Sums that forget, so that they cover about the last MEMORY steps.
        self._total = 0.0
        self._counted = 0.0
        self._episodes = 0.0

    def __call__(self, step: Step) -> Array:
        values = self._definition.values(step).astype(float)
        reduce = self._definition.reduce
        if reduce == "sum":
            return np.where(np.isfinite(values), values, 0)
        if reduce in ("mean", "rms"):
            return self._change_in_mean(values, step)
        return self._change_in_level(values, step)

    def _change_in_mean(self, values: Array, step: Step) -> Array:
        """Return how far a step moves its episode's mean or root mean square."""
        if self._definition.reduce == "mean":
            above = self._update_and_centre(values, step)
            slope = 1.0
        else:
            above = self._update_and_centre(values**2, step)
            slope = 0.5 / (np.sqrt(self._running_mean) or 1)
        share_of_episode = min(max(self._episodes, 1) / max(self._counted, 1), 1)
        return above * (slope * share_of_episode)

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
        first = self._update_and_centre(np.where(np.isnan(before), values, np.nan), step)
        first *= step.final.arrays["step"] > 1  # where an episode starts is not the policy's doing
        self._levels = after.copy()
        self._levels[step.done] = np.nan
        return np.where(np.isfinite(after - before), after - before, first)

    @property
    def _running_mean(self) -> float:
        return self._total / (self._counted or 1)

    def _update_and_centre(self, values: Array, step: Step) -> Array:
        """Add a step's values to the running sums, and return each less the running mean."""
        is_valid = np.isfinite(values)
        num_envs = len(values)
        decay = max(1 - num_envs / MEMORY, LEAST_DECAY)
        self._total = decay * self._total + values[is_valid].sum()
        self._counted = decay * self._counted + is_valid.sum()
        self._episodes = decay * self._episodes + len(step.done)
        return np.where(is_valid, values - self._running_mean, 0)


class Costs:
    """Adds a term for each requirement to the reward of every step."""

    def __init__(self, influences: Mapping[str, Influence]) -> None:
        self._influences = influences
        self.weights: dict[str, float] = {}  # by term
        self.slopes: dict[str, Mapping[str, float]] = {}  # of each term's margin, by metric

    def formula(self, slopes: Mapping[str, float]) -> str:
        """Describe the cost of a margin that has these slopes, by metric."""
        parts = []
        for name, slope in slopes.items():
            text = self._influences[name].text
            if slope == -1:
                parts.append(text)
            elif slope == 1:
                parts.append(f"-[{text}]")
            else:
                parts.append(f"{-slope:g} * [{text}]")
        return " + ".join(parts)

    def __call__(self, step: Step) -> Reward:
        changes = {name: influence(step) for name, influence in self._influences.items()}
        raw = np.zeros((len(self.weights), len(step.transition.action)), np.float32)
        for row, term in zip(raw, self.weights, strict=True):
            for name, slope in self.slopes[term].items():
                row -= slope * changes[name]
        weights = np.array(list(self.weights.values()), np.float32)
        weighted = torch.from_numpy(raw * weights[:, None])
        reward = step.reward
        return Reward(
            reward.total + weighted.sum(0),
            (*reward.names, *self.weights),
            torch.cat([reward.raw_table, torch.from_numpy(raw)]),
            torch.cat([reward.weighted_table, weighted]),
        )
