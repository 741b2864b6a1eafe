"""What the release that brought the table of effects saved. Add to it, but never change it."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import read

import navsim
from navsim.common.tree import flatten
from navsim.storage.replays import SavedReplays


@pytest.fixture(autouse=True)
def saved_work(isolated):
    shutil.copytree(Path(__file__).parent / "format_1_with_effects", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("run", ["corridor", "mix"])
def test_a_run_among_people_is_reported_and_scores_the_same(cli, run):
    saved = read(f"{run}/result.json")["eval"]
    assert f"Success: {saved['success_rate']:.1%}" in cli("report", run).out
    again = navsim.evaluate(run)["eval"]
    assert again["outcomes"] == saved["outcomes"]
    assert flatten(saved).keys() <= flatten(again).keys()
    assert again["return"] == pytest.approx(saved["return"], rel=0.02)


def test_each_episode_is_drawn_with_its_people_and_the_map_with_its_close_up():
    replays = SavedReplays(Path("corridor"))
    assert sorted(replays) == list(range(6)) and "person" in replays[5].drawing.legend
    files = navsim.figures("mix", ["figures.episode=5"])["files"]
    assert {"paths.pdf", "map.pdf", "map_near_goal.pdf"} <= set(files)


@pytest.mark.parametrize("sweep", ["comparison", "ablation"])
def test_a_summary_is_reported_with_all_that_it_had(cli, sweep):
    saved = read(f"{sweep}/summary.json")
    cli("report", sweep)
    again = read(f"{sweep}/summary.json")
    assert flatten(saved).keys() <= flatten(again).keys()
    for then, now in zip(saved["variants"], again["variants"], strict=True):
        assert now["effects"].keys() == then["effects"].keys()
        assert now["metrics"]["success_rate"]["mean"] == then["metrics"]["success_rate"]["mean"]


@pytest.mark.slow
def test_an_ablation_is_extended_by_its_command(cli):
    command = read("ablation/.command.json")
    said = cli(*command["verb"], *command["overrides"], "seeds=3").out
    assert "4 of 6 jobs are already done" in said


@pytest.mark.slow
def test_an_export_that_observes_people_is_driven_by_todays_controller():
    navsim.export("corridor")
    controller = runpy.run_path("corridor/controller.py")["Controller"]
    sensed = np.full(360, 3.0), 0, np.radians(1), (0, 0, 0), (0, 0, 0), (3, 1)
    people = [(2, 0.2, -0.8, 0)]
    then, now = (controller(f).step(*sensed, people=people) for f in ("export", "corridor"))
    assert then.any() and then == pytest.approx(now, abs=1e-5)
