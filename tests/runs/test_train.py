import csv
import errno
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from helpers import (
    BRIEF,
    KART,
    TINY,
    finish,
    living,
    read,
    rows,
    start,
    term_plugin,
    wait_for,
    write,
)
from PIL import Image
from pytest import approx

from navsim.common.files import claim


@pytest.mark.slow
def test_the_main_job_in_small(cli):
    said = cli(
        "train",
        "rewards.collision_penalty=-500",
        "steps=3000",
        "num_envs=4",
        "task.max_steps=60",
        "eval.episodes=6",
        "eval.video=true",
        "out=run",
    )
    assert "of 6 test episodes in pybullet" in said.out and "\x1b" not in said.out
    assert "pybullet build time" not in said.err and "argv" not in said.out

    config, result = yaml.safe_load(Path("run/config.yaml").read_text()), read("run/result.json")
    assert config["rewards"]["terms"]["collision"]["weight"] == -500
    assert "collision_penalty" not in Path("run/config.yaml").read_text()
    assert (result["format"], result["steps"], result["resumed"]) == (1, 3000, False)
    evaluated = result["eval"]
    assert sum(evaluated["outcomes"].values()) == approx(1)
    assert sum(term["weighted"] for term in evaluated["terms"].values()) == approx(
        evaluated["return"]
    )
    with Path("run/episodes.csv").open() as file:
        episodes = list(csv.DictReader(file))
    assert [row["seed"] for row in episodes] == list("012345")
    assert np.mean([float(row["return"]) for row in episodes]) == approx(evaluated["return"])
    with np.load("run/trajectories.npz") as saved:
        shown = episodes[int(saved["0/seed"])]
        assert saved["0/weighted"].sum() == approx(float(shown["return"]))
        assert saved["0/state/position"].shape == (int(shown["steps"]) + 1, 2)
    assert torch.load("run/checkpoint.pt", weights_only=True)["format"] == 1
    assert {"torch", "pybullet", "navsim-lab"} <= read("run/provenance.json")["packages"].keys()
    assert rows("run")[-1]["weight/collision"] == -500
    with Image.open("run/video.gif") as video:
        assert video.n_frames > 1 and len(video.convert("RGB").getcolors(256)) > 10


@pytest.mark.slow
def test_one_seed_gives_one_result_however_many_workers(cli):
    small = ["steps=1200", "num_envs=6", "learner.rollout=50", "task.max_steps=40", *BRIEF]
    for name, more in {"a": "workers=1", "b": "workers=2", "c": "seed=1"}.items():
        cli("train", *small, more, f"out={name}")
    assert rows("a") == rows("b") != rows("c")
    assert read("a/result.json")["eval"] == read("b/result.json")["eval"]


def test_a_fast_run_is_judged_in_pybullet_and_shows_both(cli):
    said = cli("train", *TINY, "eval.sim=null", "zero=velocity", "out=run").out
    result = read("run/result.json")
    assert (result["eval"]["sim"], result["eval_in_training_sim"]["sim"]) == ("pybullet", "fast")
    assert "In the training simulator (fast)" in said
    last = rows("run")[-1]
    assert last["reward/velocity"] == 0 != last["reward_raw/velocity"]


def test_a_finished_run_trains_nothing_and_another_config_is_refused(cli, refused):
    cli("train", *KART, "out=run")
    written = Path("run/checkpoint.pt").stat().st_mtime_ns
    assert "Squares visited" in cli("train", *KART, "out=run", "wandb.project=other").out
    assert Path("run/checkpoint.pt").stat().st_mtime_ns == written
    assert "pad.weight was 2 and is now 3" in refused(
        "train", *KART, "out=run", "rewards.pad_reward=3"
    )
    assert "is not a run" in refused("train", *KART, "out=.")
    assert "is not a sweep" in refused("train", *KART, "out=run", "seeds=2")


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_goes_on_from_its_checkpoint(cli, how):
    # While the file `hold` exists, the run stalls a little after its first checkpoint.
    stall = """
import pathlib, time
def held(t):
    log = pathlib.Path("run/metrics.jsonl")
    while pathlib.Path("hold").exists() and log.exists() and log.read_text().count("}") > 2:
        pathlib.Path("stalled").touch()
        time.sleep(0.05)
    return t.success
"""
    ramp = "+rewards.terms.collision.schedule={to:-1000,start:0,end:1600}"
    small = [
        "steps=1600",
        "num_envs=4",
        "learner.rollout=50",
        "task.max_steps=20",
        "workers=2",
        *BRIEF,
    ]
    words = ["train", *small, ramp, *term_plugin("slow.py", "slow", "held(t)", stall), "out=run"]
    write("hold", "")
    process = start(*words)
    wait_for(lambda: Path("stalled").exists() or process.poll() is not None)
    if how == signal.SIGINT:
        os.killpg(process.pid, how)  # as the terminal does
        assert "same command with out=run" in finish(process, 130)
    else:
        process.kill()
        finish(process, -how)
    wait_for(lambda: not living(process.pid), 20)
    Path("hold").unlink()
    with Path("run/metrics.jsonl").open("a") as file:
        file.write('{"env_steps": 8')
    write("run/.checkpoint.pt.draft", "the half of a checkpoint that a kill leaves")

    assert "Resuming" in cli(*words).out
    assert read("run/result.json")["resumed"]
    assert [(r["env_steps"], r["weight/collision"]) for r in rows("run")] == [
        (200 * k, -200 - 100 * k) for k in range(1, 9)
    ]
    assert read("run/result.json")["eval"]["terms"]["collision"]["weight"] == -1000


def test_a_term_that_turns_bad_stops_the_run_with_its_name(cli):
    term = term_plugin("late.py", "late", "1 / (t.after['step'] - 5)")
    assert (
        "'late' returned inf in environment 0 on step 5" in cli("train", *KART, *term, status=1).err
    )
    said = cli("train", *KART, *term, "zero=late").err
    assert said.count("warning: The term 'late'") == 1


@pytest.mark.slow
def test_two_processes_cannot_share_an_out(cli):
    with claim(Path("run")):
        assert "Another navsim process" in cli("train", *KART, "out=run", status=2).err


def test_an_out_that_cannot_be_written(refused):
    write("file", "")
    assert "Cannot write to file/run" in refused("train", *KART, "out=file/run")


def test_a_full_disk_leaves_the_last_checkpoint_whole(cli, monkeypatch):
    def fill_up(descriptor):
        if Path("run/checkpoint.pt").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        assert ".pt: No space left" in cli("train", *KART, "out=run", status=1).err
    cli("train", *KART, "out=run")
    assert read("run/result.json")["resumed"]
    assert [row["learner/episodes"] for row in rows("run")] == [5, 10]


@pytest.mark.slow
def test_from_starts_with_the_saved_config(cli):
    cli("train", *TINY, "rewards=safety", "zero=velocity", "out=run")

    def config(*more):
        return yaml.safe_load(cli("train", "--from", "run", "--cfg", *more).out)

    changed = config("scene=urban", "rewards.velocity_weight=3")
    assert changed["rewards"]["terms"]["collision"]["weight"] == -500
    assert changed["rewards"]["terms"]["velocity"]["weight"] == 3
    assert (
        "pedestrian_cues" in changed["task"]["observations"] and "obstacles" not in changed["scene"]
    )
    assert (changed["steps"], changed["out"]) == (2000, None)
    assert config("rewards=sparse")["rewards"]["terms"]["collision"]["weight"] == -200
    assert config("sim=pybullet")["learner"]["rollout"] > config()["learner"]["rollout"]


@pytest.mark.slow
def test_the_fast_simulator_needs_no_pybullet():
    write("hidden/pybullet.py", "raise ImportError('it could not be built')")
    without = {"PYTHONPATH": str(Path("hidden").absolute())}
    finish(start("train", *TINY, "audit.enabled=true", "out=run", env=without))
    assert read("run/result.json")["eval"]["sim"] == "fast"
    said = finish(start("train", "sim=fast", "out=other", env=without), 2)
    assert "sim=fast eval.sim=fast" in said and not Path("other").exists()


@pytest.mark.slow
def test_where_pybullet_is_not_installed_the_defaults_go_on_in_fast():
    write("hidden/sitecustomize.py", "import sys; sys.modules['pybullet'] = None")
    without = {"PYTHONPATH": str(Path("hidden").absolute())}
    tiny = [word for word in TINY if "sim=" not in word]
    said = finish(start("train", *tiny, "out=run", env=without))
    result = read("run/result.json")
    assert (result["sim"], result["eval"]["sim"]) == ("fast", "fast")
    assert said.count("PyBullet is not installed") == 1
    said = finish(start("train", *tiny, "sim=pybullet", "out=other", env=without), 2)
    assert "sim=fast eval.sim=fast" in said and not Path("other").exists()


def test_a_key_left_at_its_default_makes_no_other_run(cli, refused):
    # As if these had come with a later version than the one that saved the run.
    cli("train", *TINY, "rewards=potential", "out=run")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    del config["scene"]["obstacles"], config["robot"]["lidar"]["field_of_view"]
    del config["rewards"]["terms"]["potential"]["quantity"], config["learner"]["return_memory"]
    write("run/config.yaml", yaml.safe_dump(config))
    same = ["train", *TINY, "rewards=potential", "out=run"]
    assert "nothing is trained" in cli(*same, "rewards.terms.potential.target=0").out
    assert "scene.obstacles was 20 and is now 3" in refused(*same, "scene.obstacles=3")


@pytest.mark.parametrize("name", ["config.yaml", "provenance.json", "result.json"])
def test_a_file_of_a_run_that_is_cut_off_is_refused_in_one_line(cli, refused, name):
    cli("train", *KART, "out=runs/one")
    whole = Path("runs/one", name).read_text()
    for kept in ("", '{"format": 1}', *(whole[: len(whole) * k // 8] for k in range(1, 8))):
        write(Path("runs/one", name), kept)
        assert name in refused("report", "runs")
        assert name == "provenance.json" or name in refused("report", "runs/one")
