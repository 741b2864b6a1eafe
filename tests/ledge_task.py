"""The source of a small task: it pays to stay near a line, and success is to cross it."""

LEDGE = """
from dataclasses import dataclass
import numpy as np
from navsim import Actions, Quantity, Simulation, Task, register_task

class Walk(Simulation):
    def __init__(self, count): self.x = np.zeros(count)
    def reset(self, envs, seeds): self.x[envs] = 2 + seeds % 10 / 10
    def step(self, action): self.x = np.minimum(self.x - 0.2 * action[:, 0], 4)
    def read(self): return {"goal_distance": self.x}

@register_task("ledge")
@dataclass(frozen=True, kw_only=True)
class Ledge(Task):
    defaults = {"steps": 30_000, "gamma": 0.95, "task": {"max_steps": 60}, "rewards": {"terms": {
        "win": {"type": "success", "weight": 5},
        "near": {"type": "tracking_tanh", "weight": 1, "std": 2}}}}
    def quantities(self): return {"goal_distance": Quantity()}
    def actions(self): return Actions(("pace",), ("m/s",), (1.0,))
    def simulation(self, setup): return Walk(setup.num_envs)
    def outcomes(self, state): return {"success": state["goal_distance"] < 0}
"""


def ledge_with(members):
    return LEDGE.replace("import Actions", "import Behaviour, Actions") + members
