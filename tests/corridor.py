"""Environments of a user's own. Tests copy this file into their working directory."""

import os
import signal
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

ACTIONS = {
    "box": spaces.Box(np.float32([[-1, 2]]), np.float32([[3, 4]])),
    "discrete": spaces.Discrete(3, start=-1),
    "multi": spaces.MultiDiscrete([3, 4], start=[-1, 5]),
    "tuple": spaces.Tuple([spaces.Discrete(2)]),
}
EXTRAS = {
    "": spaces.Discrete(2),
    "image": spaces.Box(0, 255, (8, 8, 3), np.uint8),
    "sequence": spaces.Sequence(spaces.Discrete(2)),
}


class Corridor(gymnasium.Env):
    """Walk to 10 by the action's first part. Any second part earns 1 at its highest value."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, action="discrete", extra="", fault="", stays=False, delay=0, render_mode=None
    ):
        self.action_space, self.render_mode = ACTIONS[action], render_mode
        parts = {"x": spaces.Box(-99, 99, (1,)), "lamp lit": EXTRAS[extra]}
        self.observation_space = spaces.Dict(parts)
        self.fault, self.stays, self.delay, self.total = fault, stays, delay, 0
        with Path("built.txt").open("a") as file:
            print(os.getpid(), file=file)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=self.total if self.fault == "seed" else seed)
        self.x, self.steps, self.ended = self.np_random.uniform(-2, 0), 0, False
        return self.seen(), {"name": "corridor"}

    def step(self, action):
        assert self.action_space.contains(action) and not self.ended
        first, *rest = np.ravel(action)
        self.x, self.steps = min(self.x + min(first, 1), 10), self.steps + 1
        self.total, began = self.total + 1, time.process_time()
        while time.process_time() < began + self.delay:
            pass
        if self.total > 500 and self.fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.total > 500 and self.fault == "raise":
            raise KeyError("wheel")
        info = {"step": self.steps, "costs": {"effort": abs(first)}}
        if self.steps == 3:
            info["third"] = [1, 2]
        if self.x == 10:
            info["success"] = True
        reward = np.nan if self.total > 500 and self.fault == "void" else 0.1 * first - 0.2
        self.ended = self.x == 10 and not self.stays
        return (
            self.seen(),
            reward + sum(part in (4, 8) for part in rest) / 20,
            self.ended,
            self.steps == 20,
            info,
        )

    def seen(self):
        return {"x": np.float32([self.x]), "lamp lit": int(self.x > 5)}

    def render(self):
        if self.fault == "render":
            raise RuntimeError("no display")
        return np.full((20, 30, 3), np.clip(20 * self.x + 50, 0, 255), np.uint8)


gymnasium.register("Corridor-v0", Corridor)
