"""A point on a line that must reach 0. Tests copy this file into their working directory."""

from functools import partial

import gymnasium
import numpy as np
from gymnasium import spaces

BOUNDS = {
    "unit": spaces.Box(-1, 1, (1,)),
    "infinite": spaces.Box(-np.inf, np.inf, (1,)),
    "above": spaces.Box(0, np.inf, (1,)),
    "largest": spaces.Box(np.finfo(np.float32).min, np.finfo(np.float32).max, (1,)),
    "largest64": spaces.Box(np.finfo(float).min, np.finfo(float).max, (1,), np.float64),
    "uneven": spaces.Box(-0.3, 0.1, (1,), np.float64),
}


class Line(gymnasium.Env):
    """It starts 5 away, and `reset` gives no info. `reports` says what a step's info has."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    observation_space = spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, reports="always", gain=0.5, bounds="unit", stays=False, **options):
        self.reports, self.gain, self.stays = reports, gain, stays
        self.action_space, self.render_mode = BOUNDS[bounds], options.get("render_mode")
        self.options = options

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = 5.0, 0
        return np.float32([self.x]), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x, self.steps = self.x + self.gain * float(action[0]), self.steps + 1
        distance, info = abs(self.x), {}
        if self.reports == "always":
            info = {"distance": distance, "is_success": distance < 0.5}
        if self.reports == "nan_later":
            info = {"distance": distance if self.steps < 4 else np.nan}
        if self.reports == "at_end" and self.steps == 30:
            info = {"final_distance": distance}
        if self.reports == "late" and self.steps == 25:
            info["is_success"] = distance < 0.5
        if self.reports == "on_arrival" and distance < 0.5:
            info["is_success"] = True
        if self.steps == 2:
            info["bumped"] = True
        return np.float32([self.x]), -distance, distance < 0.5 and not self.stays, False, info

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)


class Wrapped(gymnasium.Wrapper):
    def __init__(self, **options):
        super().__init__(Line(**options))


def guarded(api_key, **options):
    if api_key != "right-horse-battery":
        raise PermissionError(f"{api_key} was refused")
    return Line(**options)


register = partial(gymnasium.register, max_episode_steps=30)
register("Line-v0", Line)
register("Wrapped-v0", Wrapped)
register("Made-v0", lambda **options: Line(**options))
register("Bare-v0", lambda: Line())
register("Guarded-v0", guarded)
