import shutil

import pytest
import torch
from helpers import KART, ROOT, TINY, read

import navsim
from navsim.common.files import file_hash

WARM = [*TINY, "init=trained", "learner.hidden=[16]"]


@pytest.fixture
def trained():
    """A run of the first release, which succeeds in most episodes."""
    return shutil.copytree(ROOT / "tests/release/format_1/run", "trained")


@pytest.mark.slow
def test_training_starts_from_the_policy_and_records_which(cli, refused, trained):
    words = ["--from", "trained", "--trust", *TINY[:4], "init=trained", "learner.learning_rate=0"]
    cli("train", *words, "out=warm")
    weights = [torch.load(f"{run}/checkpoint.pt")["policy_state"] for run in ("trained", "warm")]
    assert all(weights[0][key].equal(weights[1][key]) for key in weights[0] if "actor" in key)
    assert read("warm/result.json")["eval"]["success_rate"] > 0.5
    assert read("warm/provenance.json")["init"]["checkpoint"] == file_hash(
        ROOT / "tests/release/format_1/run/checkpoint.pt"
    )
    assert "the policy in init" in refused("train", *words, "init=null", "out=warm")
    shutil.rmtree("trained")
    cli("eval", "warm")


def test_a_table_is_carried_over_too():
    learnt = navsim.train([*KART, "rewards=kart_once", "learner.episodes=400", "out=learnt"])
    frozen = [*KART, "rewards=kart_once", "learner.step_size=0", "init=learnt"]
    assert navsim.train(frozen)["eval"] == learnt["eval"]
    tables = [
        torch.load(f"{run}/checkpoint.pt")["learner"]["values"]
        for run in ("learnt", navsim.train(frozen)["out"])
    ]
    assert tables[0].items() <= tables[1].items()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([*TINY, "init=nowhere"], "holds no checkpoint"),
        ([*TINY, "init=trained"], "'learner.hidden=[16]'"),
        ([*WARM, "robot.lidar.rays=8"], "trained to see"),
        ([*KART, "init=trained"], "learner=ppo"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(refused, trained, words, said):
    assert said in refused("train", *words)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("robot.lidar.field_of_view=270", "input lidar changed meaning"),
        ("robot.limits.speed=0.5", "output changed meaning"),
        ("task.dt=0.2", "output changed meaning"),
        ("scene.obstacles=3", ""),
    ],
)
def test_a_changed_meaning_is_named(cli, trained, change, said):
    cli("eval", "trained", "--trust", "sim=fast", "eval.episodes=2", change, "out=again")
    warnings = read("again/result.json")["warnings"]
    assert len(warnings) == bool(said) and said in "".join(warnings)
    assert said in cli("train", *WARM, change).err
