import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import BRIEF, KART, ROOT, TINY, by_name, read, write
from navigation_fixtures import room_map
from pytest import approx

import navsim


@pytest.mark.slow
def test_eval_repeats_the_result_and_never_overwrites_it(cli, refused):
    cli("train", *TINY, "task.max_steps=200", "eval.episodes=10", "out=run")
    original = Path("run/result.json").read_bytes()
    cli("eval", "run")
    (again,) = Path("run/evals").iterdir()
    evaluated = read(again / "result.json")["eval"]
    assert evaluated == read("run/result.json")["eval"]

    cli("eval", "run", "rewards.collision_penalty=-500", "out=harsh")
    harsh = read("harsh/result.json")["eval"]
    assert harsh["outcomes"] == evaluated["outcomes"]
    assert harsh["terms"]["collision"]["weighted"] == approx(
        -500 * evaluated["outcomes"]["collision"]
    )
    assert harsh["return"] < evaluated["return"]

    cli("eval", "run", "scene=urban", "eval.split=validation", "out=streets")
    assert "time_off_sidewalk" in read("streets/result.json")["eval"]["metrics"]
    assert "holds a run" in refused("eval", "run", "out=run")
    assert "Keep the run's robot" in refused("eval", "run", "robot=jackal")
    assert "does not train" in refused("eval", "run", "steps=5")
    assert "cannot be changed" in refused("eval", "run", "task=kart")
    assert "is not a folder" in refused("eval", "rnu")
    assert Path("run/result.json").read_bytes() == original


def test_a_bad_checkpoint_is_refused_by_name(cli, refused):
    cli("train", *KART, "out=run")
    path = Path("run/checkpoint.pt")
    torch.save(torch.load(path) | {"format": 2}, path)
    assert "run/checkpoint.pt has format 2" in refused("eval", "run")
    path.write_bytes(path.read_bytes()[:-100])
    assert "run/checkpoint.pt is cut off" in refused("eval", "run")
    assert "run/checkpoint.pt is cut off" in refused("export", "run")
    Path("run/result.json").unlink()
    assert "run/checkpoint.pt is cut off" in cli("train", *KART, "out=run", status=2).err


@pytest.mark.slow
@pytest.mark.parametrize(("overrides", "limits"), [([*TINY, "robot=jackal"], [2, 2]), (KART, [1])])
def test_an_exported_policy_runs_in_plain_torch(cli, overrides, limits):
    cli("train", *overrides, "out=run")
    cli("export", "run")
    observations = navsim.make_vec_env(overrides, 5).reset(seed=0)[0]
    np.save("seen.npy", observations)
    code = """
import sys, numpy, torch
policy = torch.export.load("run/policy.pt2").module()
seen = torch.from_numpy(numpy.load("seen.npy"))
numpy.save("commands.npy", torch.cat([policy(seen[:1]), policy(seen[1:])]).detach().numpy())
assert "navsim" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    assert np.load("commands.npy") == approx(navsim.load_policy("run")(observations), abs=1e-5)
    description = read("run/policy.json")
    assert [output["limit"] for output in description["outputs"]] == limits
    assert description["size"] == observations.shape[1]


def test_a_loaded_policy_takes_named_readings_and_gives_si_units():
    result = navsim.train(["task=pendulum", "sim=fast", "eval.sim=fast", "steps=9000", *BRIEF])
    policy, env = navsim.load_policy(result["out"]), navsim.make_env(["task=pendulum", "sim=fast"])
    observation, info = env.reset(seed=1)
    assert policy(info) == policy(observation) == approx(10 * policy.act(observation))
    assert policy(info) != 0 and env.action_space.contains(policy.act(observation))
    with pytest.raises(ValueError, match="takes 5 values"):
        policy([1.0, 2.0])


GAPPY_TASK = """
from dataclasses import dataclass
from navsim import register_task
from navsim_tasks.kart.task import Kart

@register_task("gappy")
@dataclass(frozen=True, kw_only=True)
class Gappy(Kart):
    def metrics(self, episode):
        return {"odd": 3.0 if episode.seed % 2 else float("nan"), "never": float("inf")}
"""


def test_a_metric_is_averaged_over_the_episodes_where_it_is_finite(cli):
    write("gappy.py", GAPPY_TASK)
    cli("train", *KART, "plugins=[gappy.py]", "task.name=gappy", "out=run")
    assert read("run/result.json")["eval"]["metrics"] == {"odd": 3.0}


def test_neither_report_nor_export_writes_into_other_work(cli, refused):
    cli("train", *KART, "out=run")
    cli("audit", "task=kart", "rewards=kart_once", "audit.search=false", "out=audit")
    for command in ("report", "export"):
        assert "holds another run, sweep or audit" in refused(command, "run", "out=audit")


@pytest.mark.slow
def test_a_fixed_start_and_goal_count_as_one_episode(cli):
    cli("train", *TINY, "out=run")
    scene = ["scene=map", f"scene.path={room_map()}", "scene.goal=[3,8]"]
    assert "of 1 test episode in" in cli("eval", "run", *scene, "scene.start=[1,4,0]").out
    assert "of 4 test episodes in" in cli("eval", "run", *scene, "scene.start=[1,4]").out


@pytest.mark.slow
@pytest.mark.parametrize("flag", [["-m"], []])
def test_several_values_give_one_table(cli, flag):
    shutil.copytree(ROOT / "tests/release/format_1/run", "run")
    words = ["sim=fast", "eval.episodes=20", "workers=1"]
    said = cli(
        "eval", *flag, "run", "--trust", *words, "task.noise.waypoint=0,50", "baseline=50", "out=it"
    ).out
    rates = {name: v["metrics"]["success_rate"]["mean"] for name, v in by_name("it").items()}
    calm = navsim.evaluate("run", words, trust=True)["eval"]["success_rate"]
    assert rates["task.noise.waypoint=0"] == calm > rates["task.noise.waypoint=50"] + 0.3
    assert "against task.noise.waypoint=50" in said and Path("it/report.html").is_file()


@pytest.mark.slow
def test_a_sweep_is_evaluated_under_each_value():
    shutil.copytree(ROOT / "tests/release/format_1/sweep", "sweep")
    before = read("sweep/summary.json")
    summary = navsim.evaluate("sweep", {"task.max_steps": [2, 40], "workers": 1})
    assert summary["baseline"] == f"{before['baseline']},task.max_steps=2"
    assert [(v["name"], v["seeds"]) for v in summary["variants"]] == [
        (f"{v['name']},task.max_steps={n}", v["seeds"]) for v in before["variants"] for n in (2, 40)
    ]
    assert {v["metrics"]["episode_length"]["mean"] for v in summary["variants"][::2]} == {2}
    assert navsim.report(summary["out"])["variants"] == summary["variants"]
