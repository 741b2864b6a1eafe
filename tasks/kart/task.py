"""A go-kart on a row of squares, with a boost pad on the way to the finish."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import (
    Actions,
    Array,
    Drawing,
    Episode,
    Metric,
    Quantity,
    Setup,
    Simulation,
    State,
    Task,
    register_task,
)


@register_task("kart")
@dataclass(frozen=True, kw_only=True)
class Kart(Task):
    """Drive from square 0 to the finish, one square back or forward a step."""

    finish: Annotated[int, Field(ge=1, le=100)]
    pad: Annotated[int, Field(ge=1)]

    finite = True
    traces = ("square",)
    shaping = {"type": "progress", "weight": 1, "quantity": "goal_distance"}  # noqa: RUF012

    def __post_init__(self) -> None:
        if self.pad >= self.finish:
            raise ValueError("the pad must lie before the finish.")

    def quantities(self) -> Mapping[str, Quantity]:
        return {
            "square": Quantity("Where the kart is", "squares"),
            "goal_distance": Quantity("How far it is from the finish", "squares"),
            "on_pad": Quantity("1 on the pad"),
            "pad_used": Quantity("1 once it has landed on the pad"),
        }

    def actions(self) -> Actions:
        return Actions(("move",), ("squares",), (1.0,), choices=((-1.0,), (1.0,)))

    def simulation(self, setup: Setup) -> Simulation:
        return Track(self, setup.num_envs)

    def outcomes(self, state: State) -> Mapping[str, Array]:
        return {"success": state["square"] >= self.finish}

    def metric_table(self) -> Mapping[str, Metric]:
        return {
            "pad_landings": Metric(
                "The number of steps that ended on the pad", counts_failures=True
            ),
            "steps_to_finish": Metric(
                "The steps that a success took",
                "steps",
                better="lower",
                wording=("finishes {} sooner", "finishes {} later"),
            ),
        }

    def metrics(self, episode: Episode) -> Mapping[str, float]:
        metrics = {"pad_landings": episode.states["on_pad"].sum()}
        if episode.success:
            metrics["steps_to_finish"] = episode.steps
        return metrics

    def describe(self, episode: Episode) -> str:
        late = episode.states["square"][episode.steps // 2 :]
        low, high = late.min(), late.max()
        if low == high:
            return f"stay on square {low:g}, and never finish"
        pad = ", over the pad" if low <= self.pad <= high else ""
        return f"go back and forth between squares {low:g} and {high:g}{pad}, and never finish"

    def narrate(self, episode: Episode) -> str:
        return "Squares visited: " + " ".join(f"{square:g}" for square in episode.states["square"])

    def draw(self, setup: Setup, seed: int, states: State) -> Drawing:
        legend = {"kart": 0x2563EB, "pad": 0xFCD34D, "finish": 0x86EFAC}
        colours = np.full(self.finish + 1, 0xE2E8F0)
        colours[self.pad] = legend["pad"]
        colours[self.finish] = legend["finish"]
        squares = Drawing.box(np.arange(self.finish + 1), 0, 0.46, 0.46, colours)
        kart = Drawing.box(states["square"], 0, 0.3, 0.18, legend["kart"])
        return Drawing.of((-1, -1.5, self.finish + 1, 1.5), [squares], [kart], legend=legend)


class Track(Simulation):
    """The simulation of a batch of karts."""

    def __init__(self, task: Kart, count: int) -> None:
        self._task = task
        self._square = np.zeros(count, int)
        self._pad_used = np.zeros(count, bool)

    def reset(self, envs: Array, seeds: Array) -> None:
        self._square[envs] = 0
        self._pad_used[envs] = False

    def step(self, action: Array) -> None:
        self._square = np.maximum(self._square + np.where(action[:, 0] >= 0, 1, -1), 0)
        self._pad_used |= self._square == self._task.pad

    def read(self) -> State:
        return {
            "square": self._square,
            "goal_distance": self._task.finish - self._square,
            "on_pad": self._square == self._task.pad,
            "pad_used": self._pad_used,
        }
