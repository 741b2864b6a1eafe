"""An environment of a user's own, with an income that lies off the way to the goal."""

import gymnasium
import numpy as np
from gymnasium import spaces

GOAL = np.array([4.0, 0.0])


class Yard(gymnasium.Env):
    """Walk to the goal, for 10 and the progress made. Each step on the pad earns `pay`."""

    def __init__(self, pay=0.0, pad=(-3, 3), radius=1.0):
        self.action_space, self.observation_space = spaces.Box(-1, 1, (2,)), spaces.Box(-5, 5, (2,))
        self.pay, self.pad, self.radius = pay, np.array(pad), radius

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-1, 1, 2)
        return np.float32(self.place), {"is_success": False}

    def step(self, action):
        before = np.linalg.norm(self.place - GOAL)
        self.place = np.clip(self.place + 0.2 * action, -5, 5)
        after = np.linalg.norm(self.place - GOAL)
        arrived, on_pad = bool(after < 0.5), np.linalg.norm(self.place - self.pad) < self.radius
        reward = before - after + 10 * arrived + self.pay * on_pad
        return np.float32(self.place), reward, arrived, False, {"is_success": arrived}


gymnasium.register("Yard-v0", Yard, max_episode_steps=100)
