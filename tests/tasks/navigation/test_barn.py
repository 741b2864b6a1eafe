import csv
import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, TINY, Acting, compose, env_of, needs_data, write
from navigation_fixtures import barn_folder, world_text
from pytest import approx

from navsim import ConfigError, Setup
from navsim.agents.evaluation import evaluate
from navsim_tasks.navigation.scenes.barn import _par_time, barn_score
from navsim_tasks.navigation.scenes.sdf import read_world

BARN = ["scene=barn", "scene.path=worlds"]


@needs_data
@pytest.mark.parametrize(
    ("number", "cylinders", "metres"), [(1, 237, 12.4312), (151, 302, 10.9932), (299, 277, 10.9446)]
)
def test_public_worlds(number, cylinders, metres):
    assert len(read_world(DATA / f"barn/world_{number}.world.gz")) == cylinders
    assert 2 * _par_time(DATA / f"barn/path_files/path_{number}.npy") == approx(metres, abs=1e-4)


@pytest.mark.parametrize(
    ("success", "seconds", "score"),
    [(True, 6, 0.5), (True, 20, 0.25), (True, 90, 0.125), (False, 6, 0)],
)
def test_the_score(success, seconds, score):
    assert barn_score(success, seconds, par_time=5) == score


def test_the_rules():
    barn_folder()
    with env_of(*BARN, "sim=fast") as env:
        assert (env.task.robot.name, env.task.max_steps * env.task.dt) == (
            "jackal",
            100,
        )
        assert env.state["position"].tolist() == [[-2.25, 3]]
        assert env.state["waypoint"][0].tolist() == approx([10, 0], abs=1e-5)
        result = evaluate(env, Acting(lambda seen: np.array([[0.25, 0]])), 1).summary
    assert result.metrics["barn_score"] == approx(5 / 18.1)  # 9 m at 0.5 m/s, once up to speed


def test_held_out_worlds_are_never_trained_on():
    barn_folder(count=10)
    task = compose(*BARN).task

    def worlds(split, unseen=False):
        return {
            len(task.layout(Setup("fast", 1, split, unseen), seed).shapes) - 1 for seed in range(40)
        }

    assert worlds("test") == {2, 7}
    assert worlds("train") == worlds("validation") == set(range(10)) - {2, 7}
    assert worlds("test", unseen=True) == set(range(10))


@pytest.mark.slow
def test_eval_uses_all_of_another_folder_but_not_of_a_copy(cli):
    def distinct_episodes(folder):
        cli(
            "eval",
            "run",
            f"scene.path={folder}",
            "eval.episodes=2",
            "task.max_steps=1",
            "robot.lidar.range=9",
            f"out=on_{folder}",
        )
        with Path(f"on_{folder}/episodes.csv").open() as file:
            clearances = [row["min_clearance"] for row in csv.DictReader(file)]
        assert len(set(clearances)) == len(clearances)  # each world once
        return len(clearances)

    def spaced(folder, shift):
        for n in range(5):
            write(f"{folder}/world_{n}.world", world_text([(shift, 4 + n)]))
        return folder

    cli("train", *TINY, "scene=barn", f"scene.path={spaced('worlds', -4)}", "out=run")
    assert distinct_episodes(spaced("copy", -4)) == 1
    assert distinct_episodes(spaced("other", -3.9)) == 5


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("world_2.world", b"<sdf><world>", "world_2.world is not a Gazebo world"),
        ("world_2.world", b"<sdf><world/></sdf>", "holds 0 cylinders"),
        ("world_2.world", world_text([("nan", 0)]).encode(), "'c0' is not a cylinder"),
        ("world_2.world", world_text([(-2.25, 3)]).encode(), "would start in contact"),
        ("world_1.world.gz", gzip.compress(b" " * 30_000_000, 1), "over 20 MB"),
        ("path_files/path_0.npy", b"\x93NUMPY", "is not a reference path"),
    ],
    ids=range(6),
)
def test_a_bad_world_is_refused_with_the_cause(refused, name, data, cause):
    Path(barn_folder(), name).write_bytes(data)
    assert cause in refused("train", *BARN)


def test_a_folder_without_worlds_is_refused(refused):
    assert "is not a folder" in refused("train", *BARN)
    assert "holds 0 files named world_N.world" in refused("train", "scene=barn", "scene.path=.")
    assert "scene.path is missing" in refused("train", "scene=barn")


@pytest.mark.parametrize("name", ["world_0.world", "world_0.world.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_world_is_unpacked_by_its_content_and_not_by_its_name(name, pack):
    Path(name).write_bytes(pack(world_text([(-1.5, 6)]).encode()))
    assert read_world(Path(name))[:, :2].tolist() == [[-1.5, 6]]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_damaged_world_is_read_or_refused(pack):
    rng, read_well = np.random.default_rng(0), 0
    clean = pack(
        b"<?xml version='1.0' encoding='utf-8'?>" + world_text([(-1.5, 6), (-3, 7.25)]).encode()
    )
    for _ in range(500):
        data = bytearray(clean)
        for at in rng.integers(len(data), size=rng.integers(3)):
            data[at] = rng.choice([rng.integers(256), rng.integers(48, 58)])
        Path("w").write_bytes(data[: rng.integers(len(data))] if rng.random() < 0.2 else data)
        with suppress(ConfigError):
            assert np.isfinite(read_world(Path("w"))).all()
            read_well += 1
    assert 0 < read_well < 500


def test_the_challenges_own_test_worlds_are_the_holdout():
    barn_folder(count=300)

    def numbers(split, *more):
        scene = compose(*BARN, *more).task.scene
        return {
            int(w.name[6:].partition(".")[0]) for w in scene._worlds_for(Setup("fast", 1, split))
        }

    assert numbers("test") == set(range(0, 300, 6)) == set(range(300)) - numbers("train")
    assert len(numbers("test", "scene.challenge_holdout=false")) == 60
