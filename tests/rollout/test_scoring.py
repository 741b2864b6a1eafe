import numpy as np
import pytest
from helpers import compose, env_of, term_plugin

from navsim import RewardError, RewardManager
from navsim.runs.build import training_env


def steps_of(env, count):
    actions = np.random.default_rng(0).uniform(-0.5, 1, (count, env.num_envs, 2))
    return [env.step(action) for action in actions]


def test_a_term_of_the_users_sees_one_step_at_a_time():
    words = term_plugin("rows.py", "rows", "torch.arange(len(t.action))")
    with env_of("sim=fast", *words, num_envs=3) as env:
        assert [step.reward.raw["rows"].tolist() for step in steps_of(env, 4)] == [[0, 1, 2]] * 4


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["rewards.terms.it.schedule={start:4,to:10}"], [3, 3, 30, 30]),
        (["curriculum.k={key:rewards.terms.it.params.k,start:1,stages:2}"], [1, 1, 3, 3]),
    ],
)
def test_a_step_is_paid_under_the_reward_of_its_own_time(words, expected):
    term = "rewards.terms.it={expr:k,params:{k:3},weight:1}"
    with training_env(compose("sim=fast", "num_envs=2", "steps=8", term, *words)) as env:
        steps = steps_of(env, 4)
    assert [step.reward.weighted["it"][0].item() for step in steps] == expected


def test_a_bad_value_among_many_steps_is_traced_to_its_environment():
    with env_of("sim=fast", num_envs=3) as env:
        steps = [step.transition for step in steps_of(env, 5)]
    steps[3].after["speed"][2] = -1
    manager = RewardManager({"terms": {"root": {"expr": "sqrt(speed)", "weight": 1}}})
    with pytest.raises(RewardError, match="'root' returned nan in environment 2 on step 4"):
        list(map(manager, steps))
