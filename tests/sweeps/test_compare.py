import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, TINY, by_name, read, write
from pytest import approx

import navsim

FEW = ["sim=fast", "eval.episodes=12", "workers=1"]
MINE = """
from dataclasses import dataclass
import numpy as np
from navsim import Policy

def act(observation):
    error = np.arctan2(observation[:, 33], observation[:, 32])
    return np.stack([np.cos(error).clip(0), (2 * error).clip(-1, 1)], 1)

def idle(observation):
    return np.zeros((len(observation), 2))

def narrow(observation):
    return observation @ np.zeros((5, 2))

def three(observation):
    return np.zeros((len(observation), 3))

def lost(observation):
    return np.full((len(observation), 2), np.nan)

@dataclass
class Ahead(Policy):
    speed: float = 0.0

    def inputs(self, task):
        return ["forward_speed"]

    def act(self, observation):
        assert observation.shape[1] == 1
        return np.tile([self.speed, 0], (len(observation), 1))
"""


def episodes(folder):
    return pd.read_csv(f"{folder}/episodes.csv")


@pytest.mark.slow
def test_each_run_gets_its_own_figures_with_its_own_inputs(cli):
    own = [
        "task.history=3",
        "task.observations=[waypoint,near]",
        "task.quantities.near=clearance<1",
    ]
    cli("train", *TINY, "task.noise.waypoint=0.1", "out=runs/a")
    cli("train", *TINY, "task.noise.waypoint=0.1", *own, "seed=4", "out=runs/b")
    cli("compare", "runs/a", "runs/b", "workers=1", "out=both")
    for name, seed in (("a", 0), ("b", 4)):
        assert (
            read(f"both/{name}/seed_{seed}/result.json")["eval"]
            == read(f"runs/{name}/result.json")["eval"]
        )
        assert episodes(f"both/{name}/seed_{seed}").equals(episodes(f"runs/{name}"))


@pytest.mark.slow
def test_the_first_run_sets_the_conditions_and_a_misfit_is_refused(cli, refused):
    cli("train", *TINY, "rewards.velocity_weight=1", "scene.obstacles=3", "out=a")
    cli("train", *TINY, "steps=500", "out=b")
    said = cli("compare", "a", "b", "pure_pursuit", "workers=1", "out=all")
    assert "b: It was trained with other scene.obstacles" in said.err
    for name, variant in by_name("all").items():
        run = navsim.load(Path("all", variant["runs"][0]))
        assert run.config["scene"]["obstacles"] == 3, name
        assert run.result["eval"]["terms"]["velocity"]["weight"] == 1
        assert variant["metrics"]["baseline_return"]["mean"] == approx(
            run.episodes["return"].mean()
        )
    cli("train", *TINY, "steps=500", "robot.lidar.rays=8", "out=c")
    error = refused("compare", "a", "c")
    assert error.startswith("error: c: ") and "(8,)" in error and "(32,)" in error


@pytest.mark.slow
def test_a_function_scores_as_in_a_plain_loop_and_the_answer_is_about_policies(cli):
    write("mine.py", MINE)
    said = cli("compare", "mine.py:idle", "mine.py:act", *FEW, "scene=open", "out=out")
    exec(MINE, mine := {"__name__": "__main__"})
    with navsim.make_env(["sim=fast", "scene=open"]) as env:
        for row in navsim.load("out").runs["mine.py:act"][0].episodes.to_dict("records"):
            (observation, _), rewards, is_over = (
                env.reset(options={"episode_seed": row["seed"]}),
                [],
                False,
            )
            while not is_over:
                observation, reward, *ends, info = env.step(mine["act"](observation[None])[0])
                is_over = any(ends)
                rewards.append(reward)
            assert (len(rewards), info["outcome"]) == (row["steps"], row["outcome"])
            assert sum(rewards) == approx(row["return"], rel=1e-5)
    variant = by_name("out")["mine.py:act"]
    assert (variant["conclusion"], variant["difference"]["mean"]) == ("higher", 1)
    # Wilson's bound for 12 of 12 is n / (n + z²).
    assert variant["metrics"]["success_rate"]["low"] == approx(12 / (12 + 1.96**2), abs=1e-4)
    assert "not to the methods" in said.out
    before = read("out/summary.json")
    assert navsim.report("out") == before | {"out": "out"}
    assert "over 12 episodes" in navsim.figures("out")["caption"]


def test_a_sweep_keeps_its_seeds_as_the_unit(cli):
    shutil.copytree(ROOT / "tests/release/format_1/sweep", "old")
    saved = by_name("old")
    write("mine.py", "def idle(observation): return 0 * observation[:, 0]")
    cli("compare", "old", "mine.py:idle", "workers=1", "out=out")
    found = by_name("out")
    assert list(found) == [*(f"old/{name}" for name in saved), "mine.py:idle"]
    for name, variant in saved.items():
        again = found[f"old/{name}"]
        assert again["metrics"]["success_rate"] == variant["metrics"]["success_rate"]
        assert "episodes" not in again


def test_parameters_are_set_and_swept_by_name(cli):
    write("mine.py", MINE)
    words = ["mine.py:Ahead", "mine.py:idle", "policies.Ahead.speed=0.5,1", "scene=open"]
    noise = ["task.noise.lidar=0.1", "task.max_steps=20"]
    said = cli("compare", *words, *FEW, *noise, "+metrics.top={expr:speed,reduce:max}", "out=out")
    speeds = {name: v["metrics"]["top"]["mean"] for name, v in by_name("out").items()}
    assert speeds == approx(
        {
            "mine.py:Ahead,policies.Ahead.speed=0.5": 0.5,
            "mine.py:idle": 0,
            "mine.py:Ahead,policies.Ahead.speed=1": 1,
        },
        abs=1e-4,
    )
    assert "The noise on lidar does not reach it" in said.err


def test_python_objects_are_policies():
    class Seeing(navsim.Policy):
        privileged = True

        def act(self, state):
            return np.zeros((len(state["position"]), 2))

    policies = {"still": lambda seen: np.zeros((len(seen), 2)), "oracle": Seeing()}
    with pytest.warns(match="privileged"):
        summary = navsim.compare(policies, [*FEW, "task.max_steps=5"])
        navsim.figures(summary["out"])
    assert [v["name"] for v in summary["variants"]] == ["still", "oracle"]
    assert summary["variants"][1]["conclusion"] == "no detectable difference"


@pytest.mark.slow
def test_a_folder_takes_more_policies_but_no_other_version_of_one(cli, refused):
    write("mine.py", MINE)
    short = [*FEW, "task.max_steps=5", "out=out"]
    cli("compare", "mine.py:idle", *short)
    cli("compare", "mine.py:idle", "mine.py:act", *short)
    assert "another sweep" in refused("compare", "mine.py:act", *short)
    write("mine.py", MINE.replace("2 * error", "error"))
    assert "another's result" in refused("compare", "mine.py:idle", "mine.py:act", *short)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "Give a list of policies"),
        ("dwaa", "Did you mean 'dwa'"),
        ("dwa dwa", "given twice"),
        ("mine.py", "mine.py:act"),
        ("mine.py:atc", "Did you mean 'act'"),
        ("mine.py:narrow", "batch of shape (3, 38)"),
        ("mine.py:three", "must return (3, 2)"),
        ("mine.py:lost", "not finite"),
        ("mine.py:act policies.act.gain=1", "has no use"),
        ("dwa policies.dwa.horizn=1", "Did you mean 'horizon'"),
        ("dwa policies.mppi.horizon=1", "names none of the policies"),
        ("mine.py:act task.noise.lidr=1", "no policy observes that"),
        ("mine.py:act steps=5", "does not train"),
        ("mine.py:act compare=sucess_rate", "not a metric"),
        ("orca robot=coco_steered", "cannot drive a steered robot"),
        ("dwa task=pendulum", "needs task=navigation"),
        ("notes.txt", "not a policy that navsim can read"),
        ("bad.onnx", "not an ONNX model"),
        ("bad.zip", "not a Stable-Baselines3 model"),
    ],
)
def test_bad_input(refused, words, expected):
    for name in ("mine.py", "notes.txt", "bad.onnx", "bad.zip"):
        write(name, MINE)
    assert expected in refused("compare", *words.split(), "sim=fast")


@pytest.mark.slow
def test_a_later_run_brings_its_own_code_unless_it_clashes(cli, refused):
    code = """from navsim import DerivedQuantity, register_quantity
@register_quantity("near")
class Near(DerivedQuantity):
    def read(self, state):
        return state["clearance"] * {}
"""
    brief = [*TINY, "steps=500"]
    cli("train", *brief, "out=plain")
    for k in (1, 2):
        reads = "task.observations=[waypoint,near]"
        cli(
            "train", *brief, reads, f"plugins=[{write(f'{k}/own.py', code.format(k))}]", f"out=p{k}"
        )
    cli("compare", "plain", "p1", "workers=1", "out=out")
    assert episodes("out/p1/seed_0").equals(episodes("p1"))
    assert "p2: It defines 'near' in another way" in refused("compare", "p1", "p2")
    for k in (1, 2):
        own = "task.observations=[waypoint,far]", f"task.quantities.far=clearance*{k}"
        cli("train", *brief, *own, f"out=q{k}")
    assert "q2: It defines 'far' in another way" in refused("compare", "q1", "q2")
    with pytest.raises(navsim.ConfigError, match="Give the run's folder"):
        navsim.compare([navsim.load_policy("plain").act])


@pytest.mark.slow
def test_a_function_is_not_fed_by_the_order_of_the_runs(cli, refused):
    write("mine.py", MINE)
    for name, order in (("a", "[lidar,waypoint]"), ("b", "[waypoint,lidar]")):
        cli("train", *TINY, f"task.observations={order}", f"out={name}")
    said = refused("compare", "a", "b", "mine.py:act", *FEW)
    assert said.endswith("as in 'task.observations=[lidar,waypoint]'")
    for order in ("ab", "ba"):
        cli("compare", *order, "mine.py:act", *FEW, said.split("'")[-2], f"out={order}")
    first, second = (by_name(order)["mine.py:act"]["metrics"] for order in ("ab", "ba"))
    assert first["reward_raw/velocity"] == second["reward_raw/velocity"]
    assert first["reward_raw/velocity"]["mean"] > 5


@pytest.mark.slow
def test_runs_whose_names_differ_by_a_mark_stay_apart(cli):
    cli("train", *TINY, "out=base")
    for name in ("base'", "+base"):
        shutil.copytree("base", name)
    cli("compare", "base", "base'", "./+base", *FEW, "out=out")
    assert list(by_name("out")) == ["base", "base'", "+base"]


@pytest.mark.slow
def test_a_policy_class_is_checked_as_a_function_is(cli, refused):
    words = [f"{write('mine.py', MINE)}:Ahead", *FEW, "task.max_steps=3"]
    assert "were clipped" in cli("compare", *words, "policies.Ahead.speed=1.5").err
    assert "were clipped" not in cli("compare", "orca", "pure_pursuit", *words).err
    write("mine.py", MINE.replace("[self.speed, 0]", "[self.speed, 0, 0]"))
    assert "must return (3, 2)" in refused("compare", *words)
