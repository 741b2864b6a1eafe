"""An evaluation plays the episodes that it says, of the policy that it says."""

import inspect

import numpy as np
import pytest
import torch
from helpers import TINY, compose, env_of, write
from navigation_fixtures import barn_folder, room_map, room_pixels
from pytest import approx

import navsim
from navsim import RewardError, Setup, Simulation
from navsim.agents.validation import Validation
from navsim.env.sharding import ShardedSimulation
from navsim.env.types import SEEDS

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")
ONE_WORLD = ["scene=layout", "scene.start=[-5,0,0]", "scene.goal=[5,0]"]
SHORT = ["sim=fast", "task.max_steps=3", "eval.episodes=12", "workers=1"]
JITTER = """
from navsim import DerivedQuantity, register_quantity

@register_quantity("jitter")
class Jitter(DerivedQuantity):
    def read(self, state):
        return self.random.normal()
"""


@pytest.mark.parametrize(
    ("more", "episodes"),
    [
        ([], 1),
        (["task.action_delay=2", "task.noise.lidar=0"], 1),
        (["task.noise.lidar=0.5"], 12),
        (["task.action_delay=[0,5]"], 12),
        (["task.observation_delay=[0,1]"], 12),
        (["plugins=[jitter.py]", "task.observations=[waypoint,jitter]"], 12),
    ],
    ids=str,
)
def test_one_world_is_one_episode_unless_something_is_random(more, episodes):
    write("jitter.py", JITTER)
    result = navsim.train([*TINY, "steps=100", *ONE_WORLD, "eval.episodes=12", *more])
    assert result["eval"]["episodes"] == episodes


def episodes_of(summary):
    return [variant["episodes"] for variant in summary["variants"]]


@pytest.mark.slow
def test_all_policies_play_as_often_as_one_that_is_random():
    assert episodes_of(navsim.compare(["dwa", "orca"], [*ONE_WORLD, *SHORT])) == [1, 1]
    assert episodes_of(navsim.compare(["dwa", "mppi"], [*ONE_WORLD, *SHORT])) == [12, 12]
    only_orcas = ["task.observations=[pedestrian_mask]", "task.noise.pedestrian_mask=0.1"]
    found = navsim.compare(["dwa", "orca"], [*ONE_WORLD, *SHORT, *only_orcas])
    assert episodes_of(found) == [12, 12]


def test_under_noise_each_world_is_played_equally_often():
    words = ["scene=barn", f"scene.path={barn_folder()}", "scene.holdout=0", "task.noise.lidar=0.1"]
    assert episodes_of(navsim.compare(["dwa"], [*words, *SHORT])) == [15]


def test_a_world_with_people_is_played_more_than_once():
    words = ["scene=barn", f"scene.path={barn_folder()}", "scene.holdout=0", "scene.pedestrians=2"]
    assert episodes_of(navsim.compare(["dwa"], [*words, *SHORT])) == [15]


@pytest.mark.slow
def test_every_validation_plays_all_of_the_worlds(monkeypatch):
    played, row_of = [], Validation.row
    monkeypatch.setattr(Validation, "row", lambda it: played.append(len(it.returns)) or row_of(it))
    words = [
        "scene=barn",
        f"scene.path={barn_folder(count=10)}",
        "steps=30000",
        "task.max_steps=10",
    ]
    result = navsim.train([*TINY, *words])  # eval.episodes is 4, and two worlds are held out
    assert len(played) > 2 and set(played) == {8} == {result["best"]["episodes"]}


def test_the_first_validation_episodes_are_not_just_the_easy_worlds():
    task = compose("scene=barn", f"scene.path={barn_folder(count=40)}", "scene.holdout=0").task
    seeds, setup = SEEDS["validation"][:40], Setup("fast", 1, "validation")
    cylinders = [len(task.layout(setup, seed).shapes) for seed in seeds]
    assert sorted(cylinders) == list(range(1, 41))
    assert {(count - 1) // 10 for count in cylinders[:8]} == {0, 1, 2, 3}


@pytest.mark.slow
def test_init_takes_the_policy_that_require_chose():
    near = ["scene.goal_distance=[1.5,3]", "task.max_steps=50", "eval.episodes=20", "num_envs=64"]
    forgets = "rewards.terms.arrival.schedule={to:-9000,start:60000}"
    run = navsim.train([*TINY, *near, forgets, "steps=100000", "require='episode_length <= 3'"])
    assert run["chosen_at"] < run["steps"]
    warm = navsim.train([*TINY, *near, f"init={run['out']}", "learner.learning_rate=0"])
    reported, begun = (torch.load(f"{r['out']}/checkpoint.pt")["policy_state"] for r in (run, warm))
    assert all(reported[key].equal(begun[key]) for key in reported if "actor" in key)


def three_maps():
    for k, name in enumerate("abc"):
        pixels = room_pixels()
        pixels[70, 100 + k] = 0
        room_map(name, pixels)


def on_maps(names, *more):
    paths = ",".join(f"{name}/room.yaml" for name in names)
    return [*TINY, "steps=100", "scene=map", f"scene.path=[{paths}]", *more]


def is_leak_named(result):
    return any("not a held-out test" in warning for warning in result["warnings"])


@pytest.mark.slow
def test_init_warns_if_its_run_trained_on_the_map_that_is_now_held_out():
    three_maps()
    navsim.train(on_maps("ab", "out=first"))  # it trains on a, and holds out b
    assert is_leak_named(navsim.train(on_maps("ba", "init=first")))
    assert not is_leak_named(navsim.train(on_maps("ab", "init=first")))
    assert not is_leak_named(navsim.train(on_maps("cb", "init=first", "out=second")))
    assert is_leak_named(navsim.train(on_maps("ca", "init=second")))  # by way of the first


@pytest.mark.slow
def test_eval_warns_if_it_holds_out_a_map_that_the_run_trained_on():
    three_maps()
    navsim.train(on_maps("ab", "scene.holdout=0", "out=run"))
    assert not is_leak_named(navsim.evaluate("run"))
    assert is_leak_named(navsim.evaluate("run", ["scene.holdout=0.5"]))


@pytest.mark.slow
def test_eval_warns_only_of_the_maps_that_the_run_trained_on():
    three_maps()
    navsim.train(on_maps("abc", "out=run"))
    assert not is_leak_named(navsim.evaluate("run", ["scene.path=c/room.yaml"]))
    (warning,) = navsim.evaluate("run", ["scene.holdout=0"])["warnings"]
    assert "trained on 2 of the test's 3 worlds" in warning


FAULTY = """
from dataclasses import dataclass
import numpy as np
from navsim import Actions, Quantity, Simulation, Task, register_task

class Meter(Simulation):
    def __init__(self, count): self.seeds, self.is_running = np.zeros(count), False
    def reset(self, envs, seeds): self.seeds[envs] = seeds
    def step(self, action): self.is_running = True
    def is_faulty(self): return self.is_running & (self.seeds == 3)
    def read(self): return {"level": np.where(self.is_faulty(), np.nan, 1.0)}
    def given_as_nan(self): return ["level"] if self.is_faulty().any() else []

@register_task("meter")
@dataclass(frozen=True, kw_only=True)
class Metered(Task):
    defaults = {"rewards": {"terms": {"it": {"expr": "level", "weight": 1}}}}
    def quantities(self): return {"level": Quantity(may_be_absent=True)}
    def actions(self): return Actions(("pace",), ("m/s",), (1.0,))
    def simulation(self, setup): return Meter(setup.num_envs)
    def outcomes(self, state): return {"success": state["step"] > 9}
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_a_faulty_nan_is_an_error_in_any_worker(workers):
    words = [f"plugins=[{write('meter.py', FAULTY)}]", "task=meter", f"workers={workers}"]
    with env_of(*words, num_envs=4) as env:
        env.reset(seeds=np.arange(4))
        with pytest.raises(RewardError, match="returned nan in environment 3"):
            env.step(np.zeros((4, 1)))


def test_shards_pass_on_everything_that_a_simulation_can_do():
    methods = {name for name, _ in inspect.getmembers(Simulation, inspect.isfunction)}
    assert methods <= vars(ShardedSimulation).keys()


@pytest.mark.slow
@pytest.mark.parametrize("command", [["train"], ["train", "seeds=1"]], ids=["run", "sweep"])
def test_compare_keeps_the_workers_of_the_run(cli, monkeypatch, command):
    write("conf/experiment/alone.yaml", "workers: 1")
    cli(*command, *TINY, "steps=100", "--config-dir", "conf", "experiment=alone", "out=run")
    asked = []

    def stop(jobs, workers, *rest):
        asked.append(workers)
        raise KeyboardInterrupt

    monkeypatch.setattr(inspect.getmodule(navsim.sweep), "run_locally", stop)
    monkeypatch.setattr("navsim.runs.memory.available_cores", lambda: 8)
    for more in ([], ["workers=null"]):
        with pytest.raises(KeyboardInterrupt):
            navsim.compare(["run", "dwa", "orca"], more)
    assert asked[0] == 1 < asked[1]


def test_each_quantity_has_the_same_noise_wherever_it_stands():
    noise = ["task.noise.waypoint=[0.1,0.5]", "task.noise.speed=0.2"]
    seen = []
    for order in ("[waypoint,speed]", "[lidar,speed,waypoint]"):
        with env_of("sim=fast", f"task.observations={order}", *noise, num_envs=200) as env:
            env.reset(seeds=np.arange(200))
            env.step(np.zeros((200, 2)))
            seen.append(env.observe().numpy())
    assert np.array_equal(seen[0], seen[1][:, [33, 34, 32]])
    assert seen[0][:, 2].std() == approx(0.2, rel=0.15)  # the robots stand still
