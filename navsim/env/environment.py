"""The one place where a step is simulated, judged and scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from navsim.env.derived import DERIVED, DerivedQuantity
from navsim.env.seeds import SEEDS
from navsim.env.task import Array, Quantity, Setup, Task
from navsim.env.workers import start_simulation
from navsim.errors import ConfigError, RewardError, suggest
from navsim.registry import summary_line
from navsim.reward.manager import Reward, explain_failure
from navsim.reward.transition import Transition


@dataclass(frozen=True)
class Step:
    transition: Transition
    reward: Reward
    done: Array  # the indices of the environments whose episode ended


class Environment:
    """A batch of episodes of one task, scored by one reward. It starts out reset."""

    def __init__(
        self,
        task: Task,
        score: Callable[[Transition], Reward],
        setup: Setup,
        gamma: float,
        seed: int | Sequence[int] = 0,
        workers: int = 1,
    ) -> None:
        self.task, self.score, self.setup, self.gamma = task, score, setup, gamma
        self.num_envs = setup.num_envs
        self.actions = task.actions()
        self.quantities = {"step": Quantity("Steps taken in this episode"), **task.quantities()}
        self.rng = np.random.default_rng(seed)
        self.seeds = np.zeros(self.num_envs, dtype=np.int64)
        self.state: dict[str, Tensor] = {}
        self._steps = np.zeros(self.num_envs, dtype=np.int64)
        self._previous_action = torch.zeros(self.num_envs, len(self.actions.names))
        self._derived: dict[str, DerivedQuantity] = {}
        self.unavailable: dict[str, str] = {}  # why a derived quantity does not fit this task
        self.simulation = start_simulation(task, setup, workers)
        try:
            self.reset()
            self._check_readings()
            still = self.standstill()
            self.outcomes = tuple(still.outcome)
            self._adopt_derived(still)
            self.observed = self._observed()
        except BaseException:
            self.close()
            raise

    def reset(self, envs: Array | None = None, seeds: Array | None = None) -> None:
        """Start new episodes in `envs` (default: all), from `seeds` (default: drawn)."""
        envs = np.arange(self.num_envs) if envs is None else envs
        if len(envs):
            span = SEEDS[self.setup.split]
            drawn = self.rng.integers(span.start, span.stop, len(envs)) if seeds is None else seeds
            self.seeds[envs] = drawn
            self.simulation.reset(envs, self.seeds[envs])
            self._steps[envs] = 0
            self._previous_action.numpy()[envs] = 0
        state = _as_tensors(self._read())
        for name, quantity in self._derived.items():
            state[name] = self._derive(name, quantity.read, state, state)
            if quantity.has_memory:
                running = torch.from_numpy(self._steps > 0)
                state[name][running] = self.state[name][running]
        self.state = state

    def step(self, action: Tensor, reset: bool = True) -> Step:
        """Act in every environment. With `reset`, those that finish begin a new episode."""
        action = action.float().clamp(-1, 1)
        if action.shape != self._previous_action.shape or action.isnan().any():
            shape = tuple(self._previous_action.shape)
            raise ValueError(f"The action must have shape {shape} and no NaN, not: {action}")
        self.simulation.step(action.numpy())
        self._steps += 1
        readings = self._read()
        flags = {**self.task.outcomes(readings), "timeout": self._steps >= self.task.max_steps}
        outcome = {name: torch.from_numpy(np.asarray(flag, bool)) for name, flag in flags.items()}
        after = _as_tensors(readings)
        t = Transition.from_outcomes(
            self.state, after, action, self._previous_action, outcome, self.task.dt, self.gamma
        )
        for name, quantity in self._derived.items():
            after[name] = self._derive(name, quantity.update, t, after)
        reward = self.score(t)
        done = np.flatnonzero((t.terminated | t.truncated).numpy())

        self.state, self._previous_action = after, action.clone()
        self.simulation.advance()
        self.reset(done if reset else done[:0])
        return Step(t, reward, done)

    def observe(self, state: Mapping[str, Tensor] | None = None) -> Tensor:
        """The observed quantities side by side, in SI units: shape (n, size)."""
        state = self.state if state is None else state
        return torch.cat([state[name].reshape(self.num_envs, -1) for name in self.observed], 1)

    def standstill(self, ending: str = "") -> Transition:
        """A step in which nothing moves, and which perhaps has the outcome `ending`."""
        names = self.task.outcomes({name: value.numpy() for name, value in self.state.items()})
        outcome = {name: torch.full((self.num_envs,), name == ending) for name in names}
        action = torch.zeros_like(self._previous_action)
        return Transition.from_outcomes(
            self.state, self.state, action, action, outcome, self.task.dt, self.gamma
        )

    def close(self) -> None:
        self.simulation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _read(self) -> dict[str, Array]:
        readings = {"step": self._steps, **self.simulation.read()}
        return {name: np.array(value, dtype=np.float32) for name, value in readings.items()}

    def _derive(
        self, name: str, compute: Callable[[Any], Tensor], source: Any, state: Mapping[str, Tensor]
    ) -> Tensor:
        try:
            value = torch.as_tensor(compute(source)).float().clone()
        except Exception as error:
            raise RewardError(f"The quantity '{name}' {explain_failure(error, state)}") from error
        if value.shape[:1] != (self.num_envs,) or not value.isfinite().all():
            raise RewardError(f"The quantity '{name}' must be finite, with a row an environment.")
        return value

    def _check_readings(self) -> None:
        declared = {name: quantity.shape for name, quantity in self.quantities.items()}
        read = {name: tuple(value.shape[1:]) for name, value in self.state.items()}
        for name in sorted(declared.keys() | read.keys()):
            if declared.get(name) != read.get(name) or not self.state[name].isfinite().all():
                raise ConfigError(
                    f"The task declares '{name}' with shape {declared.get(name)}, and its "
                    f"simulation reads shape {read.get(name)}. They must agree, and be finite."
                )

    def _adopt_derived(self, still: Transition) -> None:
        """Take on each registered quantity whose inputs this task has."""
        for name, cls in DERIVED.items():
            if name in self.quantities:
                raise ConfigError(f"The task already has a quantity '{name}'. Rename yours.")
            quantity = cls()
            try:
                self.state[name] = self._derive(name, quantity.read, self.state, self.state)
                self._derive(name, quantity.update, still, self.state)
            except RewardError as error:
                if not isinstance(error.__cause__, KeyError):
                    raise
                self.state.pop(name, None)
                self.unavailable[name] = str(error)
                continue
            shape = tuple(self.state[name].shape[1:])
            self.quantities[name] = Quantity(summary_line(cls), cls.unit, shape, cls.frame)
            self._derived[name] = quantity

    def _observed(self) -> dict[str, Quantity]:
        names = self.task.observations or tuple(self.task.quantities())
        for name in names:
            if name not in self.quantities:
                mend = suggest(name, self.quantities)
                raise ConfigError(f"task.observations names no quantity '{name}'. {mend}")
        return {name: self.quantities[name] for name in names}


def _as_tensors(readings: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(value) for name, value in readings.items()}
