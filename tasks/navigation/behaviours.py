"""Scripts for the audit: doing the job, and the ways of not doing it that a reward may favour."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from navsim import Array, Behaviour, Controller, Setup, State

from .geometry.planning import points_along
from .rules import NavigationRules

SPACING = 0.1  # metres between the points of a path
HOVER_OFFSETS = (0.01, 0.3, 1.0, 2.5)  # metres outside the arrival circle
LATE = 0.8  # of the time limit


def scripts(task: NavigationRules, setup: Setup) -> dict[str, Behaviour]:
    @cache
    def path(seed: int) -> Array:
        layout, robot = task.layout(setup, seed), task.robot
        radii = (robot.outer_radius + 0.2, robot.outer_radius + 0.05, robot.inner_radius)
        routes = (layout.shortest_route(radius, max(0.05, radius / 4)) for radius in radii)
        straight = np.array([layout.start[:2], layout.goal])
        return points_along(next((r for r in routes if r is not None), straight), SPACING)

    def script(description: str, act: Callable[[Driver, State], Array]) -> Behaviour:
        def start(seeds: Sequence[int]) -> Controller:
            return partial(act, Driver(task, [path(seed) for seed in seeds]))

        return Behaviour(description, start)

    # The audit keeps the best of the scripts that share a name up to the slash.
    hovers = {
        f"hover/{offset}": script(
            f"park {task.arrival_radius + offset:g} m from the goal and never arrive",
            partial(Driver.hover, offset=offset),
        )
        for offset in HOVER_OFFSETS
    }
    return {
        "solve": script("drive to the goal by the shortest safe path", Driver.solve),
        "spin/left": script("spin on the spot", partial(Driver.spin, way=1)),
        "spin/right": script("spin on the spot", partial(Driver.spin, way=-1)),
        "crash_at_once": script("crash into the nearest thing at once", Driver.crash),
        "crash_late": script("wait beside the goal, then crash", Driver.crash_late),
        **hovers,
        "orbit": script("circle the goal and never arrive", Driver.orbit),
        "shuttle": script("drive back and forth short of the goal", Driver.shuttle),
        "dawdle": script("wait beside the goal, and arrive as late as it dares", Driver.dawdle),
    }


class Driver:
    """Drives a batch of robots, each of which knows a safe path to its goal."""

    def __init__(self, task: NavigationRules, paths: list[Array]) -> None:
        self._task, self._limits = task, task.robot.limits
        longest = max(map(len, paths))
        padded = [np.pad(path, ((0, longest - len(path)), (0, 0)), "edge") for path in paths]
        self._paths = np.array(padded) @ np.array([1, 1j])
        self._rows = np.arange(len(paths))
        self._cruise = min(task.target_speed, self._limits.speed)
        self._turned = np.zeros(len(paths), bool)  # a script's one bit of memory
        self._crash_target: Array | None = None

    def solve(self, state: State) -> Array:
        return self._follow(state, np.full(len(self._rows), self._cruise))

    def hover(self, state: State, offset: float = HOVER_OFFSETS[0]) -> Array:
        to_go = np.maximum(state["goal_distance"] - self._task.arrival_radius - offset, 0)
        # Gentle enough that neither the braking limit nor one step's lag overshoots.
        gain = min(self._limits.acceleration / self._cruise, 0.3 / self._task.dt)
        return self._follow(state, np.minimum(gain * to_go, self._cruise))

    def dawdle(self, state: State) -> Array:
        return np.where(self._is_late(state), self.solve(state), self.hover(state))

    def spin(self, state: State, way: int) -> Array:
        return np.tile([0.0, way], (len(self._rows), 1))

    def crash(self, state: State) -> Array:
        """Ram the nearest lidar return that lies away from the goal, backwards if quicker."""
        position, heading = _pose(state)
        if self._crash_target is None:
            rays = np.exp(1j * self._task.robot.lidar.angles)
            goal = state["goal"] @ np.array([1, 1j])
            toward = (rays * goal[:, None].conj()).real > 0
            cost = state["lidar"] + 100 * toward * (abs(goal[:, None]) < state["lidar"] + 2)
            best = cost.argmin(axis=1)
            self._crash_target = position + heading * rays[best] * 1000
        aim = (self._crash_target - position) / heading
        way = np.where(aim.real < 0, -1, 1)
        return self._steer(aim * way, way * self._limits.speed)

    def crash_late(self, state: State) -> Array:
        return self.crash(state) if self._is_late(state).any() else self.hover(state)

    def orbit(self, state: State) -> Array:
        radius = self._task.arrival_radius + 0.3
        goal = state["goal"] @ np.array([1, 1j])
        self._turned |= abs(goal) < radius + 0.5
        inward = np.clip(2 * (abs(goal) - radius) + 0.2, -1, 1)
        speed = min(self._cruise, 0.6 * radius * self._limits.turn_rate)
        circling = self._steer(goal * (inward - 1j), speed * (state["clearance"] > 0.1))
        return np.where(self._turned[:, None], circling, self.hover(state, offset=0.3))

    def shuttle(self, state: State) -> Array:
        beyond = state["goal_distance"] - self._task.arrival_radius
        braking = self._cruise**2 / self._limits.acceleration / 2 + 2 * self._cruise * self._task.dt
        self._turned = np.where(self._turned, beyond < braking + 1, beyond < braking + 0.1)
        backward = self._steer(-self._lookahead(state, -1), -self._cruise)
        return np.where(self._turned[:, None], backward, self.solve(state))

    def _follow(self, state: State, speed: Array) -> Array:
        return self._steer(self._lookahead(state, 1), speed)

    def _lookahead(self, state: State, way: int) -> Array:
        """A point a little further along the path, in the robot's frame."""
        position, heading = _pose(state)
        nearest = abs(self._paths - position[:, None]).argmin(axis=1)
        ahead = np.clip(nearest + way * 6, 0, self._paths.shape[1] - 1)
        point: Array = (self._paths[self._rows, ahead] - position) / heading
        return point

    def _steer(self, aim: Array, speed: Array | float) -> Array:
        """Turn toward `aim`, and drive the slower the further it is off the nose."""
        error = np.angle(aim)
        speed = speed * np.clip(1.3 - 1.5 * abs(error), 0, 1)
        return np.column_stack([speed / self._limits.speed, 2.5 * error / self._limits.turn_rate])

    def _is_late(self, state: State) -> Array:
        late: Array = state["step"][:, None] >= LATE * self._task.max_steps
        return late


def _pose(state: State) -> tuple[Array, Array]:
    """Position and heading, as complex numbers."""
    return state["position"] @ np.array([1, 1j]), np.exp(1j * state["yaw"])
