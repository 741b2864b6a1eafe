"""Decides how episodes end: by the task's own rules, and by those of the config."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import torch
from torch import Tensor

from navsim.env.derived import DerivedQuantity
from navsim.env.settings import Rules
from navsim.env.state import BatchState
from navsim.env.task import Task
from navsim.env.types import GOALS, STREAK, Array, Quantity, State
from navsim.reward.expression.expression import Expression
from navsim.reward.transition import Transition

STEP_INPUTS = ("before.", "action", "previous_action")  # what needs a step, and not only a state
COUNTERS = {
    STREAK: Quantity("Steps in a row that the rule of success has held"),
    GOALS: Quantity("Goals reached in this episode"),
}


class Outcomes:
    """Applies the config's rules and the task's mode of success, and keeps the counts for them."""

    def __init__(self, rules: Rules, task: Task, num_envs: int) -> None:
        mode = task.success_mode()
        self._rules = rules
        self._mode = mode
        self._ends_episodes = task.ends_episodes()
        self.are_ruled = rules.change_outcomes or mode != "end" or self._ends_episodes
        self.counters: dict[str, Array] = {}
        if rules.success_hold > 1 or mode != "end":
            self.counters[STREAK] = np.zeros(num_envs, np.float32)
        if mode == "next_goal":
            self.counters[GOALS] = np.zeros(num_envs, np.float32)
        self.quantities = {name: COUNTERS[name] for name in self.counters}
        self.arrivals = np.zeros(0, np.int64)  # the environments that are due a new goal

    def restart(self, envs: Array) -> None:
        for counter in self.counters.values():
            counter[envs] = 0

    def decide(self, task_flags: State, t: Transition) -> Transition:
        """Apply the config's rules to `t`, which is the step as the task would have ended it."""
        rules = self._rules
        after = cast(BatchState, t.after).arrays
        flags = dict(task_flags)
        for name, rule in rules.failure_rules.items():
            flags[name] = rule.flag(t).numpy()
        if rules.success_rule:
            flags["success"] = rules.success_rule.flag(t).numpy()
        if STREAK in self.counters:
            after[STREAK] = (self.counters[STREAK] + 1) * np.asarray(flags["success"], bool)
            self.counters[STREAK][:] = after[STREAK]
            flags["success"] = after[STREAK] >= rules.success_hold
        if self._mode == "end" and not self._ends_episodes:
            return _with_flags(t, flags)
        events = dict(t.events)
        ended = np.zeros(len(t.action), bool)
        if self._mode == "next_goal":
            events["success"] = _with_flags(t, flags).success
            self.arrivals = np.flatnonzero(events["success"].numpy())
            self.counters[STREAK][self.arrivals] = 0
            self.counters[GOALS][self.arrivals] += 1
            after[GOALS] = self.counters[GOALS].copy()
            flags["success"] = after[GOALS] > 0
        if self._ends_episodes:
            ended = after["env_terminated"] > 0
            flags["failure"] = ended & ~flags["success"]
        if self._mode != "end":
            flags["success"] = flags["success"] & (flags["timeout"] | ended)
        t = _with_flags(t, flags)
        # A learner must look past the time limit whether or not it succeeds there. Otherwise it
        # would keep its future rewards only by being elsewhere.
        late = t.success & torch.from_numpy(flags["timeout"] & ~ended)
        return replace(
            t, terminated=t.terminated & ~late, truncated=t.truncated | late, events=events
        )


def as_tensors(flags: State) -> dict[str, Tensor]:
    return {name: torch.from_numpy(np.array(flag, bool)) for name, flag in flags.items()}


def _with_flags(t: Transition, flags: State) -> Transition:
    """Return the same step, with its outcomes decided from these flags."""
    decided = Transition.from_outcomes(
        before=t.before,
        after=t.after,
        action=t.action,
        previous_action=t.previous_action,
        outcome=as_tensors(flags),
        dt=t.dt,
        gamma=t.gamma,
    )
    return replace(decided, events=t.events, may_be_absent=t.may_be_absent)


class ExpressionQuantity(DerivedQuantity):
    """One of task.quantities. At the start of an episode, nothing has moved or been commanded."""

    def __init__(self, expression: Expression, still: Callable[[BatchState], Transition]) -> None:
        self._expression = expression
        self._still = still

    def read(self, state: Mapping[str, Tensor]) -> Tensor:
        start = cast(BatchState, state)
        return self.update(replace(self._still(start), before=start))

    def update(self, t: Transition) -> Tensor:
        return self._expression.values(t)

    @property
    def has_memory(self) -> bool:
        return any(name.startswith(STEP_INPUTS) for name in self._expression.names)
