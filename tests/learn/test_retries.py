"""Retrying failures must change neither what the reward asks for, nor what the curves show."""

import numpy as np
import pytest
from helpers import compose, trained, write
from pytest import approx

from navsim.agents.ppo import trainer as ppo
from navsim.runs.build import trainer_for, training_env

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


@pytest.fixture
def lottery():
    write("lottery.py", LOTTERY)
    task = ["plugins=[lottery.py]", "task=lottery", "task.observations=[stake]"]
    return [*task, "learner.retry=0.5", "steps=60000", "num_envs=64", "learner.rollout=16"]


def stake_of(policy):
    return (policy.act(np.zeros((1, 1), np.float32)).item() + 1) / 2


def test_the_policy_takes_a_risk_that_the_reward_pays_for(lottery, monkeypatch):
    # A stake is worth 0.9 - 0.3 on ordinary seeds, and 0.45 - 1.65 where half are retried traps.
    assert stake_of(trained(*lottery).policy) == 1
    monkeypatch.setattr(ppo, "RETRY_UNTIL", 1.0)
    assert stake_of(trained(*lottery).policy) == 0


def test_the_curves_show_ordinary_episodes(lottery):
    rates = [row["outcome/caught"] for row in trained(*lottery).rows]
    assert np.mean(rates) == approx(0.1, abs=0.01) and max(rates) < 0.16


def test_only_the_last_environments_retry_and_only_failures(lottery):
    with training_env(compose(*lottery)) as env:
        retries = env.retry_failures(16)
        seeds = []
        for _ in range(60):
            env.step(np.zeros((64, 1)))
            seeds.append(env.seeds.copy())
        is_trap = np.array(seeds[20:]) % 10 == 0
        assert is_trap[:, 48:].all() and is_trap[:, :48].mean() == approx(0.1, abs=0.03)
        retries.is_on = False
        env.step(np.zeros((64, 1)))
        assert not set(env.seeds) & set(retries.failed_seeds)


def test_a_curriculum_advances_on_ordinary_episodes(lottery):
    # They succeed in 90%. With the retries it would be 45%.
    ramp = "+curriculum.gain={key:rewards.terms.gain.weight,start:0.1,stages:12,advance:0.8}"
    assert trained(*lottery, ramp, "steps=8000").rows[-1]["curriculum_stage/gain"] == 11


def test_a_resumed_training_remembers_its_failures(lottery):
    cfg, first, *_ = trained(*lottery, "steps=3000")
    with training_env(cfg) as env:
        second = trainer_for(cfg, env)
        second.load_state_dict(first.state_dict())
        env.step(np.zeros((64, 1)))
        assert (env.seeds[32:] % 10 == 0).all()
