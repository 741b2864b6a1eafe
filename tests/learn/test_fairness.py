"""The policy learns what the reward says, and the curves show ordinary episodes."""

import numpy as np
from helpers import compose, trained, write
from pytest import approx

# One seed in ten is a trap, which the policy cannot see. A stake wins 1, or loses 3 in a trap.
LOTTERY = """
from dataclasses import dataclass
import numpy as np
from navsim import Actions, Quantity, Simulation, Task, register_task

class Draw(Simulation):
    def __init__(self, count):
        self.trap, self.stake, self.gain = np.zeros((3, count))

    def reset(self, envs, seeds):
        self.trap[envs] = seeds % 10 == 0
        self.stake[envs] = self.gain[envs] = 0

    def step(self, action):
        self.stake[:] = (action[:, 0] + 1) / 2
        self.gain[:] = self.stake * np.where(self.trap, -3, 1)

    def read(self):
        return {"stake": self.stake, "gain": self.gain, "trap": self.trap}

@register_task("lottery")
@dataclass(frozen=True, kw_only=True)
class Lottery(Task):
    defaults = {"rewards": {"terms": {"gain": {"expr": "gain", "weight": 1}}}}

    def quantities(self):
        return {name: Quantity(name) for name in ("stake", "gain", "trap")}

    def actions(self):
        return Actions(names=("stake",), units=("",), limits=(1.0,))

    def simulation(self, setup):
        return Draw(setup.num_envs)

    def outcomes(self, state):
        return {"success": state["trap"] == 0, "caught": state["trap"] == 1}
"""


def test_the_policy_takes_a_hidden_risk_that_the_reward_pays_for():
    # A stake is worth 0.9 - 0.3. A learner that dwelt on its failures would refuse it.
    write("lottery.py", LOTTERY)
    task = ["plugins=[lottery.py]", "task=lottery", "task.observations=[stake]"]
    navigation = compose("sim=fast").to_dict()["learner"]
    learner = [f"learner.{key}={navigation[key]}" for key in ("subsample", "clip", "entropy")]
    learner.append("learner.learning_rate=0.03")  # it observes only 0, so one bias does it all
    _, _, rows, policy = trained(*task, *learner, "steps=60000", "learner.rollout=16")
    assert policy.act(np.zeros((1, 1), np.float32)).item() == 1
    assert np.mean([row["outcome/caught"] for row in rows]) == approx(0.1, abs=0.01)
