"""What the last release saved, where its results have been corrected since."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, compose, read

import navsim
from navsim.storage.folder import RunFolder
from navsim.storage.trust import is_own


@pytest.fixture(autouse=True)
def saved_work(isolated):
    shutil.copytree(Path(__file__).parent / "format_1_before_sight", ".", dirs_exist_ok=True)


def command_of(folder):
    command = read(f"{folder}/.command.json")
    return [*command["verb"], *command["overrides"]]


@pytest.mark.slow
def test_a_run_among_people_still_sees_through_walls(cli):
    assert "is finished" in cli(*command_of("urban")).out
    assert navsim.compose(from_run="urban")["task"]["sees_through_walls"]
    assert not compose("scene=urban").task.sees_through_walls
    assert "changed meaning" not in cli("eval", "urban").err
    assert "changed meaning" in cli("eval", "urban", "task.sees_through_walls=false").err


@pytest.mark.slow
@pytest.mark.parametrize("order", [("urban", "new"), ("new", "urban")])
def test_in_a_comparison_it_alone_sees_through_walls(cli, order):
    cli("train", *TINY, "scene=urban", "out=new")
    cli("compare", *order, "orca", "task.max_steps=3", "eval.episodes=2", "workers=1", "out=both")
    configs = {name: RunFolder(Path(f"both/{name}/seed_0")).config() for name in (*order, "orca")}
    sees = [name for name, config in configs.items() if config["task"].get("sees_through_walls")]
    assert sees == ["urban"]


@pytest.mark.slow
def test_it_stays_the_users_own_when_it_is_resumed(cli):
    run = RunFolder(Path("urban"))
    provenance = Path("urban/provenance.json")
    provenance.write_text(
        provenance.read_text().replace(read(provenance)["signature"], run.signature())
    )
    Path("urban/result.json").unlink()
    assert "Resuming" in cli(*command_of("urban")).out
    assert "sees_through_walls: true" in Path("urban/config.yaml").read_text() and is_own(run)


def test_a_compound_requirement_is_reported_by_its_metrics(cli):
    rate = read("required/result.json")["eval"]["outcomes"]["collision"]
    said = " ".join(cli("report", "required", status=1).out.split())
    assert f"not collision_rate > 0.2, with collision_rate at {rate:g}." in said


def test_init_takes_the_policy_that_the_run_reported():
    words = ["require=null", "steps=100", "init=required", "learner.learning_rate=0", "out=warm"]
    navsim.train(words, from_run="required")
    reported, begun = (
        torch.load(f"{r}/checkpoint.pt")["policy_state"] for r in ("required", "warm")
    )
    assert all(reported[key].equal(begun[key]) for key in reported if "actor" in key)


def test_an_export_is_compared_under_its_own_name_alone(cli, refused):
    few = ["sim=fast", "eval.episodes=2", "workers=1"]
    cli("compare", "export/policy.onnx", *few)
    shutil.copy("export/policy.onnx", "export/v1.onnx")
    assert "copy its policy.json to v1.json" in refused("compare", "export/v1.onnx", *few)
    shutil.copy("export/policy.json", "export/v1.json")
    cli("compare", "export/v1.onnx", *few)


@pytest.mark.slow
def test_an_export_is_driven_by_todays_controller():
    navsim.export("required")
    controller = runpy.run_path("required/controller.py")["Controller"]
    sensed = np.full(360, 3.0), 0, np.radians(1), (0, 0, 0), (0, 0, 0), (3, 1)
    then, now = (controller(folder).step(*sensed) for folder in ("export", "required"))
    assert then == pytest.approx(now, abs=1e-5)


@pytest.mark.slow
def test_an_older_runs_people_keep_to_their_room(cli):
    cli("train", *TINY, "scene=layout", "scene.pedestrians=2", "out=run")
    assert "pedestrians_roam" not in navsim.compose(from_run="run")["scene"]
    provenance = read("run/provenance.json") | {"revision": 2}
    Path("run/provenance.json").write_text(json.dumps(provenance))
    assert navsim.compose(from_run="run")["scene"]["pedestrians_roam"] is False
