import numpy as np
import pytest
from helpers import env_of, play, write
from pytest import approx

import navsim
from navsim.env.types import SEEDS
from navsim_tasks.kart import Kart

FORWARD, BACK = np.ones((1, 1)), -np.ones((1, 1))


def test_the_last_step_is_scored_before_the_reset():
    with env_of("task=kart", "rewards=kart_progress") as env:
        last = [env.step(FORWARD) for _ in range(9)][-1]
        assert last.transition.after["square"] == 9 and last.transition.before["square"] == 8
        assert last.reward.total == 11
        assert env.observe_final().tolist() == [[9, 1]]
        assert env.observe().tolist() == [[0, 0]]


def test_a_timeout_is_truncated_and_not_terminated():
    with env_of("task=kart", "task.max_steps=3") as env:
        steps = [env.step(BACK).transition for _ in range(3)]
    assert [(bool(t.terminated), bool(t.truncated)) for t in steps] == [(0, 0), (0, 0), (0, 1)]


def test_success_on_the_last_allowed_step_is_terminated():
    with env_of("task=kart", "task.max_steps=9") as env:
        t = [env.step(FORWARD) for _ in range(9)][-1].transition
    assert t.success and t.terminated and not t.truncated


def test_actions_are_clipped_before_they_are_scored():
    with env_of("task=pendulum", "sim=fast") as env:
        assert env.step(7 * FORWARD).reward.raw["effort"] == 1
        with pytest.raises(ValueError, match="no NaN"):
            env.step(np.nan * FORWARD)


@pytest.mark.parametrize("sim", ["pybullet", "fast"])
def test_a_crash_leaves_nothing_behind(sim):
    more = [
        "+rewards.terms.p={type:progress,weight:1}",
        "+rewards.terms.r={type:action_rate,weight:1}",
    ]
    with env_of(f"sim={sim}", "scene=open", "task.arrival_radius=0.01", *more) as env:
        while not len((step := env.step(np.array([[1.0, 0.0]]))).done):
            pass
        assert step.reward.raw["collision"] == 1
        raw = env.step(np.zeros((1, 2))).reward.raw
    assert (raw["collision"], raw["r"]) == (0, 0)
    assert raw["p"].item() == approx(0, abs=1e-3)


def test_splits_share_no_seed():
    assert SEEDS["test"].stop <= SEEDS["validation"].start
    assert SEEDS["validation"].stop <= SEEDS["train"].start
    with env_of("task=kart", num_envs=500, split="train") as env:
        assert all(seed in SEEDS["train"] for seed in env.seeds.tolist())


@pytest.mark.parametrize("num_envs", [1, 8])
def test_each_episode_is_played_once_however_short(num_envs):
    # Seed 0 ends at once; seeds 1 to 3 balance for five seconds.
    with env_of("task=pendulum", "sim=fast", num_envs=num_envs) as env:
        balance = env.task.behaviours(env.setup)["solve"].start([])

        def act(env):
            return np.where(env.seeds[:, None] == 0, 1, balance(env.state.arrays))

        outcomes = {k: episode.outcome for k, episode in play(env, act, range(4))}
    assert outcomes == {0: "pole_fell", 1: "success", 2: "success", 3: "success"}


@pytest.mark.parametrize("choice", ["scene=urban", "task=pendulum"])
def test_results_do_not_depend_on_the_number_of_workers(choice):
    def history(workers):
        rng = np.random.default_rng(0)
        with env_of(choice, f"workers={workers}", "task.max_steps=40", num_envs=5) as env:
            shape = (5, len(env.actions.names))
            return [
                (env.step(rng.uniform(-1, 1, shape)).reward.total, env.observe()) for _ in range(90)
            ]

    for alone, shared in zip(history(1), history(3), strict=True):
        assert alone[0].equal(shared[0]) and alone[1].equal(shared[1])


def test_a_quantity_remembers_within_an_episode_only():
    write(
        "memory.py",
        """
import torch
from navsim import DerivedQuantity, register_quantity

@register_quantity("furthest")
class Furthest(DerivedQuantity):
    def read(self, state):
        return state["square"]

    def update(self, t):
        return torch.maximum(t.before["furthest"], t.after["square"])

@register_quantity("twice_the_speed")
class ForAnotherTask(DerivedQuantity):
    def read(self, state):
        return 2 * state["speed"]
""",
    )
    with env_of("task=kart", "plugins=memory.py", "task.finish=4", num_envs=2) as env:
        for move in (1, 1, 1, -1):
            env.step(np.array([[move], [1]]))
        assert env.state["square"].tolist() == [2, 0]
        assert env.state["furthest"].tolist() == [3, 0]
        assert "twice_the_speed" not in env.state


def test_a_task_may_call_a_timeout_itself():
    @navsim.register_task("impatient")
    class Impatient(Kart):
        def outcomes(self, state):
            return {**super().outcomes(state), "timeout": state["square"] >= 2}

    with env_of("task=kart", "task.name=impatient", "task.max_steps=4") as env:
        own = [env.step(FORWARD).transition for _ in range(2)]
        limit = [env.step(BACK).transition for _ in range(4)]
    assert [bool(t.truncated) for t in own + limit] == [0, 1, 0, 0, 0, 1]
    assert env.outcomes == ("success", "timeout")
