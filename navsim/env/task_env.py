"""The one place where a step is simulated, and its outcome decided."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from navsim.common.errors import ConfigError, suggest
from navsim.env.derivations import Derivations
from navsim.env.derived import DERIVED, DerivedQuantity
from navsim.env.history import with_history
from navsim.env.outcomes import ExpressionQuantity, Outcomes, as_tensors
from navsim.env.settings import Rules
from navsim.env.sharding import start_simulation
from navsim.env.state import BatchState, side_by_side
from navsim.env.task import Task
from navsim.env.types import SEEDS, Array, Quantity, Setup, State
from navsim.reward.absence import filled
from navsim.reward.transition import Transition, resolve


@dataclass(frozen=True)
class EnvSpec:
    """What a batch of environments is built from."""

    task: Task
    setup: Setup
    gamma: float
    seed: int | Sequence[int] = 0
    workers: int = 1
    derived: Mapping[str, type[DerivedQuantity]] = field(default_factory=lambda: DERIVED)
    rules: Rules = field(default_factory=Rules)


class TaskEnv:
    """A batch of episodes of one task, with no reward. It starts out reset."""

    def __init__(self, spec: EnvSpec) -> None:
        task = spec.task
        setup = spec.setup
        self.task = task
        self.setup = setup
        self.gamma = spec.gamma
        self.num_envs = setup.num_envs
        self.rules = spec.rules
        self.actions = task.actions()
        self.quantities = {"step": Quantity("Steps taken in this episode"), **task.quantities()}
        self._outcomes = Outcomes(self.rules, task, self.num_envs)
        self.quantities |= self._outcomes.quantities
        self.rng = np.random.default_rng(spec.seed)
        self.seeds = np.zeros(self.num_envs, dtype=np.int64)
        self.state = BatchState({})
        self._steps = np.zeros(self.num_envs, dtype=np.int64)
        self.previous_action = np.zeros((self.num_envs, len(self.actions.names)), np.float32)
        self.derived = Derivations(self.seeds)
        self._sparse = {
            name for name, quantity in self.quantities.items() if quantity.may_be_absent
        }
        self.derived.allow_absent(self._sparse)
        self.simulation = start_simulation(task, setup, spec.workers)
        try:
            self.start_episodes()
            self._check_state()
            self.outcomes = tuple(self.null_transition().outcome)
            self._add_quantities(spec.derived)
            self.sensed = self._sensed()  # on each step
            stand_ins = task.stand_ins()
            self._given = [stand_ins.get(name, name) for name in self.sensed]
            self.observed = with_history(self.sensed, self.rules.history)
        except BaseException:
            self.close()
            raise

    def start_episodes(self, envs: Array | None = None, seeds: Array | None = None) -> None:
        """Start new episodes in `envs` (default: all), from `seeds` (default: drawn)."""
        envs = np.arange(self.num_envs) if envs is None else envs
        if len(envs):
            if seeds is None:
                span = SEEDS[self.setup.split]
                seeds = self.rng.integers(span.start, span.stop, len(envs))
            self.seeds[envs] = seeds
            self.simulation.reset(envs, self.seeds[envs])
            self._steps[envs] = 0
            self.previous_action[envs] = 0
            self._outcomes.restart(envs)
        earlier = self.state
        self.state = self._read()
        self.derived.restart(self.state, earlier, self._steps > 0)

    def observation(self, state: BatchState) -> Tensor:
        """Return the sensed quantities side by side.

        A network needs a number, so absent ones are 0.
        """
        values = side_by_side(state.arrays, self._given)
        return values.nan_to_num() if self.derived.may_be_absent & self.sensed.keys() else values

    def checked(self, action: Tensor | Array) -> Array:
        """Return the action clipped to [-1, 1]. A wrong shape or a NaN is an error."""
        clipped: Array = np.minimum(np.maximum(np.asarray(action, np.float32, "C"), -1), 1)
        if clipped.shape != self.previous_action.shape or math.isnan(clipped.sum()):
            shape = self.previous_action.shape
            raise ValueError(f"The action must have shape {shape} and no NaN, not: {action}")
        return clipped

    def simulate(self, action: Tensor | Array) -> Transition:
        """Act in every environment. Follow it with `between_steps`."""
        clipped = self.checked(action)
        self.simulation.step(clipped)
        self._steps += 1
        after = self._read()
        flags = dict(self.task.outcomes(after.arrays))
        flags["timeout"] = np.logical_or(
            flags.get("timeout", False), self._steps >= self.task.max_steps
        )
        t = self._transition(after, clipped, self.previous_action, flags)
        events = self.task.lasting_events(self.state.arrays, after.arrays)
        if events:
            t = replace(t, events=as_tensors(events))
        self.derived.update(after, t)
        if self._outcomes.are_ruled:
            t = self._outcomes.decide(flags, t)

        self.state = after
        self.previous_action = clipped.copy()
        return t

    def between_steps(self, finished: Array) -> None:
        """Move goals on, and begin new episodes in the `finished` environments."""
        arrivals = self._outcomes.arrivals
        if len(arrivals):
            self.simulation.next_goals(arrivals)
        if self.simulation.advance() or len(finished) or len(arrivals):
            self.start_episodes(finished)

    def place(self, points: Array, heading: float | None, speed: float) -> Array:
        """Call `Simulation.place`, half way through an episode that has no other past."""
        action = self.simulation.place(points, heading, speed)
        self.previous_action[:] = action
        self._steps[:] = self.task.max_steps // 2
        self._outcomes.restart(np.arange(self.num_envs))
        earlier = self.state
        self.state = self._read()
        self.derived.restart(self.state, earlier, np.zeros(self.num_envs, bool))
        return action

    def adopt(self, task: Task) -> None:
        """Take other settings, as a curriculum does. Running episodes keep their worlds."""
        self.simulation.adopt(task)
        self.task = task

    def null_transition(self, ending: str = "", state: BatchState | None = None) -> Transition:
        """Return a step in which nothing moves, and which perhaps has the outcome `ending`.

        With no `state` it only serves to try terms out, so it has a number for all that is absent.
        """
        if state is None:
            return filled(self.null_transition(ending, self.state), 1)
        names = [*self.task.outcomes(state.arrays), *self.rules.failure_rules]
        flags = {name: np.full(self.num_envs, name == ending) for name in names}
        idle = np.zeros_like(self.previous_action)
        return self._transition(state, idle, idle, flags)

    def close(self) -> None:
        self.simulation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _read(self) -> BatchState:
        """Return the simulation's quantities, with the step and the counters of success."""
        state = BatchState(
            {"step": self._steps, **self.simulation.read(), **self._outcomes.counters}
        )
        if self._sparse:
            self.derived.allow_absent(self._sparse.difference(self.simulation.given_as_nan()))
        return state

    def _add_quantities(self, derived: Mapping[str, type[DerivedQuantity]]) -> None:
        """Add the registered quantities, and then the config's. Each may read the earlier ones."""
        taken = {name for name, quantity in self.quantities.items() if not quantity.optional}
        self.derived.add_registered(derived, self.null_transition(state=self.state), taken)
        for name, rule in self.rules.quantity_rules.items():
            if name in taken or name in self.derived.quantities:
                raise ConfigError(f"task.quantities.{name}: there is such a quantity. Rename it.")
            quantity = ExpressionQuantity(rule, lambda state: self.null_transition(state=state))
            still = self.null_transition(state=self.state)
            self.derived.add(name, quantity, still, doc=rule.source.text)
        self.quantities |= self.derived.quantities

    def _transition(
        self, after: BatchState, action: Array, previous_action: Array, flags: State
    ) -> Transition:
        """Return the step from the present state to `after`, with one outcome at most."""
        # As Transition.from_outcomes, but in NumPy, whose calls take a fifth of the time.
        claimed = {name: np.asarray(flag, bool) for name, flag in flags.items()}
        resolved, failure, terminated = resolve(claimed, np.zeros(self.num_envs, bool))
        outcome = {name: torch.from_numpy(flag) for name, flag in resolved.items()}
        return Transition(
            before=self.state,
            after=after,
            action=torch.from_numpy(action),
            previous_action=torch.from_numpy(previous_action),
            outcome=outcome,
            success=outcome["success"],
            failure=torch.from_numpy(failure),
            terminated=torch.from_numpy(terminated),
            truncated=outcome["timeout"],
            dt=self.task.dt,
            gamma=self.gamma,
            may_be_absent=self.derived.may_be_absent,
        )

    def _check_state(self) -> None:
        """Refuse a failure whose name is taken, and a state that is not as the task declares."""
        task_outcomes = {*self.task.outcomes(self.state.arrays), "success", "timeout"}
        taken = [name for name in self.rules.failure_rules if name in task_outcomes]
        if taken:
            name = taken[0]
            raise ConfigError(f"task.failures.{name}: the task has such an outcome. Rename it.")
        declared = {name: quantity.shape for name, quantity in self.quantities.items()}
        read = {name: tuple(value.shape[1:]) for name, value in self.state.items()}
        for name in sorted(declared.keys() | read.keys()):
            if declared.get(name) != read.get(name) or not (
                name in self.derived.may_be_absent or self.state[name].isfinite().all()
            ):
                raise ConfigError(
                    f"The task declares '{name}' with shape {declared.get(name)}, and its "
                    f"simulation reads shape {read.get(name)}. Give the Quantity that shape, "
                    "and keep the value finite."
                )

    def _sensed(self) -> dict[str, Quantity]:
        """Return the quantities that the policy observes on each step."""
        usual = (name for name, quantity in self.task.quantities().items() if not quantity.optional)
        names = self.task.observations or tuple(usual)
        for name in names:
            if name not in self.quantities:
                fix = suggest(name, self.quantities)
                raise ConfigError(f"task.observations names no quantity '{name}'. {fix}")
        return {name: self.quantities[name] for name in names}
