"""Scripts for the audit: solving the task, and the ways to avoid it that a reward may favour.

A complex number here is a vector of the plane, x + iy. Multiplying by a unit one turns it.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from navsim import Array, Behaviour, Script, Setup, State

from .pilots import PLANE, Pilot, pilot_for, pose_of, turned
from .rules import NavigationRules

HOVER_OFFSETS = (0.01, 0.3, 1.0, 2.5)  # metres outside the arrival circle
ASKEW = 1.4  # times the tolerance of the heading
LATE = 0.8  # of the time limit


def scripts(task: NavigationRules, setup: Setup) -> dict[str, Behaviour]:
    """Return the scripted behaviours that this robot and task allow, by name."""
    pilot = pilot_for(task)
    layout = cache(partial(task.layout, setup))

    @cache
    def path(seed: int, askew: float) -> Array:
        return pilot.plan(task, turned(layout(seed), askew))

    def script(text: str, act: Callable[[Driver, State], Array], askew: float = 0) -> Behaviour:
        def start(seeds: Sequence[int]) -> Script:
            paths = [path(seed, askew) for seed in seeds]
            layouts = [layout(seed) for seed in seeds]
            driver = Driver(task, pilot(task, layouts, paths, askew), len(seeds))
            return partial(driver.act, act)

        return Behaviour(text, start)

    # The audit keeps the best of the scripts that share a name up to the slash.
    drive = task.robot.drivetrain
    reverses = drive.limits.reverse > 0
    behaviours = {"solve": script("drive to the goal by the shortest safe path", Driver.solve)}
    if drive.limits.speed > task.target_speed:
        behaviours["solve/fast"] = script("drive there at full speed", Driver.hurry)
    if reverses and not drive.turning_radius:
        behaviours["reverse"] = script("drive there backwards", Driver.reverse)

    spin = "drive in tight circles" if drive.turning_radius else "spin on the spot"
    behaviours["spin/left"] = script(spin, partial(Driver.spin, way=1))
    behaviours["spin/right"] = script(spin, partial(Driver.spin, way=-1))
    behaviours["crash_at_once"] = script("crash into the nearest thing at once", Driver.crash)
    behaviours["crash_late"] = script("wait beside the goal, then crash", Driver.crash_late)

    for offset in HOVER_OFFSETS:
        text = f"park {task.arrival_radius + offset:g} m from the goal and never arrive"
        behaviours[f"hover/{offset}"] = script(text, partial(Driver.hover, offset=offset))
    if task.goal_heading and task.heading_tolerance:
        askew = min(ASKEW * task.heading_tolerance, np.pi)
        text = f"park on the goal, {askew:.2g} rad off its heading"
        behaviours["askew"] = script(text, Driver.solve, askew)
    behaviours["orbit"] = script("circle the goal and never arrive", Driver.orbit)

    if reverses:
        behaviours["shuttle"] = script("drive back and forth short of the goal", Driver.shuttle)
        if task.on_collision == "continue":
            behaviours["bump"] = script("bump into the nearest thing again and again", Driver.bump)
        if task.on_success == "continue":
            text = "drive in and out of the goal, and end outside"
            behaviours["reenter"] = script(text, Driver.reenter)
    text = "wait beside the goal, and arrive as late as it dares"
    behaviours["dawdle"] = script(text, Driver.dawdle)
    return behaviours


class Driver:
    """Drives a batch of robots. Each script gives commands in SI units."""

    def __init__(self, task: NavigationRules, pilot: Pilot, count: int) -> None:
        self._task = task
        self._pilot = pilot
        self._drive = task.robot.drivetrain
        self._limits = task.robot.drivetrain.limits
        self._actions = task.actions()
        self._cruise = np.full(count, task.cruise_speed)
        self._turned = np.zeros(count, bool)  # a script's one bit of memory
        self._crash_target: Array | None = None

    def act(self, script: Callable[["Driver", State], Array], state: State) -> Array:
        self._pilot.keep_up(state)
        return self._actions.action_for(script(self, state))

    def solve(self, state: State) -> Array:
        return self._pilot.forward(state, self._cruise)

    def hurry(self, state: State) -> Array:
        return self._pilot.forward(state, np.full_like(self._cruise, self._limits.speed))

    def reverse(self, state: State) -> Array:
        speed = np.minimum(self._cruise, self._limits.reverse)
        return self._pilot.backward(state, speed, way=1)

    def hover(self, state: State, offset: float = HOVER_OFFSETS[0]) -> Array:
        """Drive toward the goal, and stop `offset` metres outside the arrival circle."""
        speed = self._pilot.short_of(state, self._task.arrival_radius + offset)
        return self._pilot.forward(state, np.minimum(speed, self._cruise))

    def dawdle(self, state: State) -> Array:
        return self.solve(state) if self._is_late(state) else self.hover(state)

    def spin(self, state: State, way: int) -> Array:
        action = np.zeros((len(self._cruise), len(self._actions.names)))
        if self._drive.turning_radius > 0:  # a steered robot turns only while it drives
            action[:, 0] = 1
        action[:, -1] = way
        return self._actions.commands(action)

    def crash(self, state: State) -> Array:
        """Ram the nearest lidar return that lies away from the goal, backwards if quicker."""
        position, heading = pose_of(state)
        if self._crash_target is None:
            rays = np.exp(1j * self._task.robot.lidar.angles)
            goal = state["goal"] @ PLANE
            toward = (rays * goal[:, None].conj()).real > 0
            passes_goal = abs(goal[:, None]) < state["lidar"] + 2
            cost = state["lidar"] + 100 * toward * passes_goal
            best = cost.argmin(axis=1)
            self._crash_target = position + heading * rays[best] * 1000
        aim = (self._crash_target - position) / heading
        backwards = (aim.real < 0) & (self._limits.reverse > 0)
        speed = np.where(backwards, -self._limits.reverse, self._limits.speed)
        return self._drive.toward(aim * np.sign(speed), speed)

    def crash_late(self, state: State) -> Array:
        return self.crash(state) if self._is_late(state) else self.hover(state)

    def bump(self, state: State) -> Array:
        ramming = self.crash(state)
        return np.where(state["contact"][:, None] > 0, -ramming, ramming)

    def reenter(self, state: State) -> Array:
        """Drive in and out of the arrival circle, and back away in the last two seconds."""
        inside = state["goal_distance"] <= self._task.arrival_radius
        ending = state["step"] >= self._task.max_steps - 2 / self._task.dt
        speed = np.minimum(self._cruise, self._limits.acceleration * self._task.dt)
        near = state["goal_distance"] < self._task.arrival_radius + 0.3
        inward = np.where(near, speed, self._pilot.short_of(state, self._task.arrival_radius))
        backward = self._pilot.backward(state, np.minimum(speed, self._limits.reverse))
        forward = self._pilot.forward(state, np.minimum(inward, self._cruise))
        return np.where((inside | ending)[:, None], backward, forward)

    def orbit(self, state: State) -> Array:
        """Drive up to the arrival circle, and then round it."""
        radius = max(self._task.arrival_radius + 0.3, 1.3 * self._drive.turning_radius)
        goal = state["goal"] @ PLANE
        lead = 0.5 + self._drive.turning_radius
        self._turned |= abs(goal) < radius + lead
        inward = np.clip(2 * (abs(goal) - radius) + 0.2, -1, 1)
        speed = np.minimum(self._cruise, 0.6 * radius * self._drive.top_turn_rate)
        circling = self._drive.toward(goal * (inward - 1j), speed * (state["clearance"] > 0.1))
        return np.where(self._turned[:, None], circling, self.hover(state, offset=0.3))

    def shuttle(self, state: State) -> Array:
        """Drive back and forth over a metre of the path, short of the arrival circle."""
        beyond = state["goal_distance"] - self._task.arrival_radius
        cruise = self._cruise
        braking = cruise**2 / self._limits.acceleration / 2 + 2 * cruise * self._task.dt
        self._turned = np.where(self._turned, beyond < braking + 1, beyond < braking + 0.1)
        backward = self._pilot.backward(state, np.minimum(cruise, self._limits.reverse))
        return np.where(self._turned[:, None], backward, self.solve(state))

    def _is_late(self, state: State) -> bool:
        return bool((state["step"] >= LATE * self._task.max_steps).any())
