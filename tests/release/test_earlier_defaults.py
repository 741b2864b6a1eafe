"""Runs from before three defaults changed keep their meaning."""

import shutil
from pathlib import Path

import pytest
from helpers import compose, read, write

import navsim

RUNS = ["map_run", "urdf_run", "force_run"]


@pytest.fixture(autouse=True)
def saved(isolated):
    shutil.copytree(Path(__file__).parent / "format_1_earlier_defaults", ".", dirs_exist_ok=True)


def command_of(run):
    return read(f"{run}/provenance.json")["command"][1:]


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_each_is_the_same_run_and_scores_the_same(cli, run):
    assert "is finished" in cli(*command_of(run)).out
    cli("eval", run, "--trust", "out=again")
    then, now = (read(f"{folder}/result.json") for folder in (run, "again"))
    assert now["eval"]["return"] == pytest.approx(then["eval"]["return"], rel=0.01)
    assert "changed meaning" not in " ".join(now["warnings"])
    cli("train", "--from", run, "--trust", "steps=200", "out=more")
    assert navsim.load_policy("more").description == navsim.load_policy(run).description


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_each_is_resumed_by_its_command_and_then_evaluated(cli, run):
    Path(run, "result.json").unlink()
    assert "Resuming" in cli(*command_of(run)).out
    cli("eval", run, "--trust")


def test_an_older_run_keeps_the_learner_that_it_began_with():
    def learner(*more):
        words = [word for word in command_of("map_run")[1:] if not word.startswith("out=")]
        ppo = compose(*words, *more).learner
        return ppo.subsample, ppo.overshoot_penalty, ppo.clip

    assert learner("out=map_run") == (1, 0, 0.2)
    assert learner("out=anew") == (0.35, 1, 0.4)


def test_only_the_old_run_drives_on_grey():
    def is_grey_free(*more):
        words = [word for word in command_of("map_run")[1:] if not word.startswith("out=")]
        (occupancy,) = compose(*words, *more).task.scene.occupancies.values()
        return occupancy.unexplored.any()

    assert is_grey_free("out=map_run") and not is_grey_free("out=anew")
    assert navsim.compose(from_run="map_run")["scene"]["unexplored_is_wall"] is False


@pytest.mark.slow
def test_a_sweep_keeps_its_grey_however_often_it_is_extended(cli):
    Path("sweep/base").mkdir(parents=True)
    shutil.move("map_run", "sweep/base/seed_0")
    write("sweep/sweep.json", '{"format": 1, "jobs": [], "baseline": null, "compare": "spl"}')
    words = [*command_of("sweep/base/seed_0"), "out=sweep"]
    cli(*words, "seed=1", "out=sweep/a/seed_1", "scene.unexplored_is_wall=false")  # it sorts first
    assert compose(*words[1:]).task.scene.unexplored_is_wall is False


def test_choosing_the_scene_again_keeps_the_grey():
    def is_wall(run):
        scene = navsim.compose(["scene=map", "scene.path=room.yaml"], from_run=run)["scene"]
        return scene.get("unexplored_is_wall", True)

    assert not is_wall("map_run") and is_wall("urdf_run")


def test_only_the_variants_with_a_urdf_inherit_its_limits():
    for run in ("map_run", "urdf_run"):
        shutil.copytree(run, f"sweep/{run}/seed_0")
    write("sweep/sweep.json", "")
    assert compose("out=sweep").task.robot.urdf_limits
    assert not compose("out=sweep", "robot.urdf=rover.urdf").task.robot.urdf_limits
