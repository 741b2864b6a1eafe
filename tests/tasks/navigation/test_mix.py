"""Mixes of scenes, and their results by scene."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, by_name, compose, read, rows, write
from navigation_fixtures import room_map
from people import FAST, ahead, episodes_of

import navsim
from navsim import Setup

SETUP = Setup("fast", 1)
# Within 30 steps, a robot that drives straight on reaches the near goal and not the far one.
FAR = "type: layout\nstart: [0, 0, 0]\ngoal: [8, 0]\n"
NEAR = "type: layout\nstart: [0, 0, 0]\ngoal: [1.5, 0]\npeople: [{path: [[5, 5]], spread: 1}]\n"
MINE = ["--config-dir", "conf", "scene=mix", "scene.of=[far,near]"]


@pytest.fixture
def my_scenes():
    write("conf/scene/far.yaml", FAR)
    write("conf/scene/near.yaml", NEAR)


@pytest.mark.slow
def test_each_scenes_episodes_are_its_own_whatever_they_are_mixed_with():
    room_map()
    scenes = {
        "urban": [],
        "crossing": ["pedestrian_model=orca"],
        "clutter": [],
        "group": [],
        "indoor": [],
        "map": ["path=room.yaml", "pedestrians=2"],
    }
    keys = [f"scene.parts.{name}.{key}" for name, own in scenes.items() for key in own]
    common = [*FAST, "task.max_steps=40"]
    _, mixed = episodes_of(
        [*common, "scene=mix", f"scene.of=[{','.join(scenes)}]", *keys], ahead, 12
    )
    for index, (name, own) in enumerate(scenes.items()):
        words = [*common, f"scene={name}", *(f"scene.{key}" for key in own)]
        for alone, in_mix in zip(episodes_of(words, ahead, 2)[1], mixed[index::6], strict=True):
            assert np.allclose(alone.states["lidar"], in_mix.states["lidar"], atol=1e-4), name


def test_a_scene_named_twice_has_two_turns_and_no_episode_twice():
    scene = compose("scene=mix", "scene.of=[frontal,group,frontal]").task.scene
    sources = [scene.source_of(seed) for seed in range(30)]
    assert [source.seed for source in sources if source.name == "frontal"] == list(range(20))


@pytest.mark.slow
def test_a_key_of_every_scene_holds_for_all_of_a_mix():
    task = compose("scene=social", "scene.pedestrians_yield=true").task
    assert all(task.layout(SETUP, seed).people["yields"].all() for seed in range(6))
    assert compose("scene=mix", "scene.of=[urban,frontal]").task.scene.most_pedestrians == 9


def test_a_mix_of_mixes_names_the_scenes_within():
    scene = compose("scene=mix", "scene.of=[social,open]").task.scene
    assert [scene.source_of(seed).name for seed in range(4)] == [
        "frontal",
        "open",
        "overtaking",
        "open",
    ]


@pytest.mark.slow
def test_results_are_given_by_scene(my_scenes, cli):
    write("go.py", "def act(observation):\n    return 0 * observation[:, :2] + [1, 0]\n")
    words = [*FAST, "task.max_steps=30", "eval.episodes=6", "workers=1", *MINE]
    printed = cli("compare", "go.py:act", "dwa", *words, "out=table").out
    assert "Success by scene" in printed
    folder = next(Path("table").glob("go*/seed_0"))
    by_scene = read(folder / "result.json")["eval"]["by_scene"]
    assert {name: (s["episodes"], s["success_rate"]) for name, s in by_scene.items()} == {
        "far": (3, 0),
        "near": (3, 1),
    }
    assert (
        "min_pedestrian_distance"
        in by_scene["near"]["metrics"].keys() - by_scene["far"]["metrics"].keys()
    )
    assert navsim.load(folder).episodes["scene"].tolist() == ["far", "near"] * 3
    assert by_name("table")["dwa"]["metrics"]["by_scene/near/success_rate"]["mean"] == 1


@pytest.mark.slow
def test_a_saved_mix_needs_none_of_its_files(my_scenes, cli, refused):
    assert "By scene" in cli("train", *TINY, *MINE, "out=run").out
    assert "is finished" in cli("train", *TINY, *MINE, "out=run").out
    write("conf/scene/far.yaml", FAR.replace("8", "9"))
    assert "scene.parts.far.goal was" in refused("train", *TINY, *MINE, "out=run")
    shutil.rmtree("conf")
    assert navsim.evaluate("run")["eval"] == read("run/result.json")["eval"]
    assert list(navsim.evaluate("run", ["scene.of=[near,group]"])["eval"]["by_scene"]) == [
        "near",
        "group",
    ]
    assert len(navsim.evaluate("run", ["scene=social", "eval.episodes=6"])["eval"]["by_scene"]) == 6
    assert "by_scene" not in navsim.evaluate("run", ["scene=frontal"])["eval"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "scene.of is missing"),
        (["scene.of=[]"], "scene.of"),
        (["scene.of=[fronal]"], "Did you mean 'frontal'"),
        (["scene.of=[map]"], "scene.parts.map.path is missing"),
        (["scene.of=[urban]", "scene.parts.urban.pedestrains=3"], "scene.parts.urban.pedestrains"),
        (["scene.of=[urban]", "scene.parts.group.pedestrians=3"], "Add it to scene.of"),
        (
            ["scene.of=[urban]", "scene.pedestrians=2", "scene.parts.urban.pedestrians=7"],
            "do nothing",
        ),
        (["scene.of=[urban]", "+curriculum.it={key:scene.pedestrians,start:0}"], "cannot move"),
        (["scene.of=[loop]"], "is a part of itself"),
    ],
)
def test_a_bad_mix_is_refused(refused, words, said):
    write("conf/scene/loop.yaml", "type: mix\nof: [frontal, loop]\n")
    assert said in refused("train", "--config-dir", "conf", "scene=mix", *words)


@pytest.mark.slow
def test_a_users_own_mix_observes_people_and_takes_a_curriculum(cli):
    write("conf/scene/mine.yaml", "type: mix\nof: [urban, open]\npedestrians: 4\n")
    ramp = "+curriculum.people={key:scene.pedestrians,start:0,stages:2}"
    cli("train", *TINY, "--config-dir", "conf", "scene=mine", ramp, "out=run")
    assert "pedestrian_cues" in navsim.load("run").config["task"]["observations"]
    assert {row["curriculum/people"] for row in rows("run")} <= {0, 4}
    assert rows("run")[-1]["curriculum/people"] == 4
