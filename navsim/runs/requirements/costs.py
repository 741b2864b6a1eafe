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
        return Definition(f"{settings.expr}{when}", settings.reduce, lambda s: metric(s.transition))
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

    def of_episodes(step: Step) -> Array:
        found = np.full(env.num_envs, np.nan)
        for slot, episode in recorder.add(step, np.arange(env.num_envs)):
            found[slot] = env.task.metrics(episode).get(name, np.nan)
        return found

    return Definition(f"{name} at the episode's end", "mean", of_episodes)


class Influence:
    """What each step adds to its episode's metric, to first order and less a constant.

    A mean is measured from its usual level. Otherwise a shorter episode would always cost less.
    """

    def __init__(self, definition: Definition, num_envs: int) -> None:
        self._definition = definition
        self.text = FORMS[definition.reduce].format(definition.text)
        self._levels = np.full(num_envs, np.nan)  # of each running episode
        self._total = self._counted = self._episodes = 0.0  # lately

    def __call__(self, step: Step) -> Array:
        values = self._definition.values(step).astype(float)
        reduce = self._definition.reduce
        if reduce == "sum":
            return np.where(np.isfinite(values), values, 0)
        if reduce in ("mean", "rms"):
            above = self._above_usual(values**2 if reduce == "rms" else values, step)
            slope = 1 if reduce == "mean" else 0.5 / (np.sqrt(self._usual) or 1)
            return above * (slope * min(max(self._episodes, 1) / max(self._counted, 1), 1))
        before = self._levels
        if reduce == "last":
            after = np.where(np.isnan(values), before, values)
        else:
            after = (np.fmin if reduce == "min" else np.fmax)(before, values)
        first = self._above_usual(np.where(np.isnan(before), values, np.nan), step)
        first *= step.final.arrays["step"] > 1  # where an episode starts is not the policy's doing
        self._levels = after.copy()
        self._levels[step.done] = np.nan
        return np.where(np.isfinite(after - before), after - before, first)

    @property
    def _usual(self) -> float:
        return self._total / (self._counted or 1)

    def _above_usual(self, values: Array, step: Step) -> Array:
        counts = np.isfinite(values)
        kept = max(1 - len(values) / MEMORY, 0.9)
        self._total = kept * self._total + values[counts].sum()
        self._counted = kept * self._counted + counts.sum()
        self._episodes = kept * self._episodes + len(step.done)
        return np.where(counts, values - self._usual, 0)


class Costs:
    """Adds a term for each requirement to the reward of every step."""

    def __init__(self, influences: Mapping[str, Influence]) -> None:
        self._influences = influences
        self.weights: dict[str, float] = {}  # by term
        self.slopes: dict[str, Mapping[str, float]] = {}  # of each term's margin, by metric

    def formula(self, slopes: Mapping[str, float]) -> str:
        forms = {-1.0: "{1}", 1.0: "-[{1}]"}
        return " + ".join(
            forms.get(slope, "{:g} * [{}]").format(-slope, self._influences[name].text)
            for name, slope in slopes.items()
        )

    def __call__(self, step: Step) -> Reward:
        changes = {name: influence(step) for name, influence in self._influences.items()}
        raw = np.zeros((len(self.weights), len(step.transition.action)), np.float32)
        for row, term in zip(raw, self.weights, strict=True):
            for name, slope in self.slopes[term].items():
                row -= slope * changes[name]
        weighted = torch.from_numpy(raw * np.array([*self.weights.values()], np.float32)[:, None])
        reward = step.reward
        return Reward(
            reward.total + weighted.sum(0),
            (*reward.names, *self.weights),
            torch.cat([reward.raw_table, torch.from_numpy(raw)]),
            torch.cat([reward.weighted_table, weighted]),
        )
