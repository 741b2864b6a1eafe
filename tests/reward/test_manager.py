import math
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import yaml
from helpers import ROOT, compose, env_of, transition
from pytest import approx

import navsim
from navsim import ConfigError, RewardError, RewardManager, RewardTerm, register_term

STEP = transition(
    {"goal_distance": [3.0, 3.0]}, {"goal_distance": [2.0, 2.5], "step": [7.0, 9.0]}, [[0.0]] * 2
)


@pytest.mark.parametrize("seed", range(5))
def test_the_total_is_linear_in_the_weights(seed):
    rng, terms = np.random.default_rng(seed), compose().to_dict()["rewards"]["terms"]
    with env_of("sim=fast", num_envs=8) as env:
        t = [env.step(rng.uniform(-1, 1, (8, 2))) for _ in range(10)][-1].transition

    def total(weights):
        table = {name: {**terms[name], "weight": w} for name, w in zip(terms, weights, strict=True)}
        return RewardManager({"terms": table})(t).total.numpy()

    a, b = rng.normal(0, 10, (2, 5))
    assert total(2 * a - 3 * b) == approx(2 * total(a) - 3 * total(b), abs=1e-3)


def test_a_term_switched_off_pays_nothing_and_stores_nothing_up():
    def manager(weight, to):
        schedule = {"to": to, "start": 10}
        return RewardManager(
            {"terms": {"p": {"type": "progress", "weight": weight, "schedule": schedule}}}
        )

    rising, falling = manager(0, 1), manager(1, 0)
    for _ in range(3):
        assert rising(STEP).total.tolist() == [0, 0]
    assert rising(STEP).raw["p"].tolist() == [1, 0.5]
    rising.set_step(10)
    falling.set_step(10)
    assert rising(STEP).total.tolist() == [1, 0.5]
    assert falling(STEP).weighted["p"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("step", "weight"), [(0, -200), (100, -200), (150, -275), (300, -500), (math.inf, -500)]
)
def test_a_ramp(step, weight):
    schedule = "+rewards.terms.collision.schedule={to:-500,start:100,end:300}"
    manager = RewardManager(compose(schedule).reward)
    manager.set_step(step)
    assert manager.weights["collision"] == weight


def test_scale_by_dt_makes_one_path_worth_the_same_at_any_rate():
    def sums(rate):
        times = np.arange(1, 4 * rate + 1) / rate
        after = {
            "goal_distance": (6 - times).tolist(),
            "velocity": [[1.0, 0.0]] * len(times),
            "target_velocity": [[1.0, 0.0]] * len(times),
        }
        crash = {"collision": (times == 4).tolist()}
        t = transition(after=after, action=[[0.0]] * len(times), outcome=crash, dt=1 / rate)
        paid = RewardManager(compose("rewards.scale_by_dt=true").reward)(t).weighted
        return {name: values.sum().item() for name, values in paid.items()}

    slow, quick = sums(10), sums(50)
    assert slow["collision"] == quick["collision"] == -200
    assert slow["velocity"] == approx(40) and quick["velocity"] == approx(40)
    integral = 10 * (4 - 5 * math.log(math.cosh(6 / 5) / math.cosh(2 / 5)))
    assert [slow["tracking_coarse"], quick["tracking_coarse"]] == approx([integral] * 2, rel=0.02)


def faulty(value, weight):
    @register_term("faulty")
    @dataclass(frozen=True)
    class Faulty(RewardTerm):
        def __call__(self, t):
            return value

    return RewardManager(
        {
            "terms": {
                "odd": {"type": "faulty", "weight": weight},
                "one": {"type": "alive", "weight": 1},
            }
        }
    )


FAULTS = [
    (torch.tensor([0, math.nan]), "'odd' returned nan in environment 1 on step 9"),
    (torch.tensor([-math.inf, 0]), "'odd' returned -inf in environment 0 on step 7"),
    (torch.zeros(2, 1), r"'odd' returned shape \(2, 1\) on step 7"),
    (1.0, "'odd' returned <class 'float'>"),
]


@pytest.mark.parametrize(("value", "message"), FAULTS)
def test_a_bad_value_names_the_term_the_environment_and_the_step(value, message):
    with pytest.raises(RewardError, match=message):
        faulty(value, 1)(STEP)


@pytest.mark.parametrize(("value", "message"), FAULTS)
def test_a_bad_value_at_weight_zero_warns_once(value, message):
    manager = faulty(value, 0)
    with pytest.warns(UserWarning, match=message) as caught:
        totals = [manager(STEP).total.tolist() for _ in range(3)]
    assert totals == [[1, 1]] * 3
    assert len(caught) == 1


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(ConfigError, match="'arrival' is taken by navsim_rewards"):
        register_term("arrival")(type("Mine", (RewardTerm,), {"__call__": id}))


def test_the_manager_needs_no_simulator_hydra_or_wandb():
    code = """
import sys, navsim
navsim.RewardManager({"terms": {"a": {"type": "alive", "weight": 1}}})
print(sorted({"pybullet", "hydra", "wandb"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_returns():
    rewards = [0, 0, -1, 0, 10]
    assert navsim.discounted_return(rewards, 0.9) == approx(5.751)
    assert navsim.discounted_return(rewards, 1) == 9
    assert navsim.return_to_go(rewards, 0.9) == approx([5.751, 6.39, 7.1, 9, 10])
    assert (navsim.horizon(0.99), navsim.horizon(1)) == (approx(100), math.inf)
    with pytest.raises(ValueError, match="between 0 and 1"):
        navsim.horizon(1.5)


def test_the_manager_takes_a_preset_file_as_it_is():
    preset = yaml.safe_load((ROOT / "conf/rewards/navigation.yaml").read_text())
    assert RewardManager(preset).weights["arrival"] == 2000
