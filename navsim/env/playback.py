"""A recording as a task, so that it goes through the same rules and quantities as a simulation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from navsim.env.recording import Recording
from navsim.env.simulation import Simulation
from navsim.env.task import Task
from navsim.env.types import Actions, Array, Quantity, Setup, State, SuccessMode


@dataclass(frozen=True, kw_only=True)
class Playback(Task):
    """A task that replays a recording.

    It has only the quantities that were recorded. An outcome that is unknown never happens.
    """

    original: Task
    recording: Recording

    @staticmethod
    def of(task: Task, recording: Recording) -> "Playback":
        """Return the task for a recording.

        Its time is up at its end, unless that comes before the task's own limit.
        """
        is_cut_short = recording.steps < task.max_steps and task.success_mode() != "continue"
        limit = recording.steps + 1 if is_cut_short else recording.steps
        return Playback(dt=task.dt, max_steps=limit, original=task, recording=recording)

    def quantities(self) -> Mapping[str, Quantity]:
        quantities = self.original.quantities()
        return {name: quantities[name] for name in quantities if name in self.recording.states}

    def actions(self) -> Actions:
        return self.original.actions()

    def simulation(self, setup: Setup) -> Simulation:
        return _Replaying(self.recording)

    def outcomes(self, state: State) -> Mapping[str, Array]:
        step = np.asarray(state["step"], int)
        never = np.zeros(step.shape, bool)
        recorded = self.recording.outcomes
        return {name: never if flags is None else flags[step] for name, flags in recorded.items()}

    def lasting_events(self, before: State, after: State) -> Mapping[str, Array]:
        return {
            name: flags[after["step"].astype(int)] for name, flags in self.recording.events.items()
        }

    def success_mode(self) -> SuccessMode:
        """Return "end" in place of "next_goal", since each goal is an episode of its own."""
        return "continue" if self.original.success_mode() == "continue" else "end"


class _Replaying(Simulation):
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._states = recording.states
        self._step = 0

    def reset(self, envs: Array, seeds: Array) -> None:
        self._states = self._recording.states
        self._step = 0

    def step(self, action: Array) -> None:
        self._states = self._recording.states
        self._step += 1

    def advance(self) -> bool:
        self._states = {**self._recording.states, **self._recording.resumed}
        return bool(self._recording.resumed)

    def read(self) -> State:
        return {name: values[self._step : self._step + 1] for name, values in self._states.items()}
