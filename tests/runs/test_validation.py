"""Validation during training, and the best policy."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import KART, TINY, compose, read, rows, without_validation
from pytest import approx

import navsim
from navsim.agents.evaluation import evaluate
from navsim.agents.validation import Validation
from navsim.runs.build import evaluation_env
from navsim.runs.validator import Validator
from navsim.storage.checkpoint import Checkpoint

SUCCESS = "validation/success_rate"
# At first it learns to arrive. From step 150,000 on, arriving is penalised.
FLIP = "rewards.terms.arrival.schedule={to:-9000,start:150000}"
FORGETS = [
    *TINY[:2],
    "scene=open",
    "task.max_steps=150",
    "audit.enabled=false",
    "eval.episodes=40",
    FLIP,
]


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    return navsim.train([*FORGETS, "steps=400000", f"out={tmp_path_factory.mktemp('it') / 'run'}"])


@pytest.mark.slow
def test_the_better_policy_is_kept_and_said_but_not_concluded_on(forgetful, cli):
    run, best = forgetful["out"], forgetful["best"]
    curve = {row["env_steps"]: row[SUCCESS] for row in rows(run) if SUCCESS in row}
    assert curve[best["steps"]] == best["success_rate"] == max(curve.values()) > 0.8
    assert forgetful["eval"]["success_rate"] < 0.3 and "best.pt" in forgetful["warnings"][0]
    assert curve[forgetful["steps"]] == forgetful["validation_success_rate"]

    assert (
        "This is best.pt"
        in cli("eval", run, "eval.checkpoint=best", "eval.split=validation", "out=best").out
    )
    again = read("best/result.json")
    assert (again["steps"], again["eval"]["success_rate"]) == (best["steps"], best["success_rate"])
    assert navsim.evaluate(run)["eval"] == forgetful["eval"]


@pytest.mark.slow
def test_export_takes_either(forgetful):
    readings = torch.full((1, 38), 0.5)
    for choice, file in (("best", "best.pt"), ("last", "checkpoint.pt")):
        navsim.export(forgetful["out"], [f"eval.checkpoint={choice}", f"out={choice}"])
        command = torch.export.load(f"{choice}/policy.pt2").module()(readings).numpy()
        assert command == approx(
            navsim.load_policy(Path(forgetful["out"], file))(readings.numpy()), abs=1e-5
        )
    assert read("best/policy.json")["steps"] < read("last/policy.json")["steps"]


def test_the_curves_are_on_the_page_and_in_the_frame(forgetful):
    assert navsim.load(forgetful["out"]).curves[SUCCESS].count() >= 3
    page = Path(forgetful["out"], "report.html").read_text()
    assert SUCCESS in page and "More steps may do better" not in page


@pytest.mark.parametrize("words", [[*TINY, "task.noise.lidar=0.1", "steps=4000"], KART])
def test_validating_changes_nothing_that_is_learnt(monkeypatch, words):
    for name, is_due in (("always", True), ("never", False)):
        monkeypatch.setattr(Validator, "is_due", lambda *_, is_due=is_due: is_due)
        navsim.train([*words, f"out={name}"])
    assert all(SUCCESS in row for row in rows("always"))
    assert without_validation(rows("always")) == without_validation(rows("never"))
    assert read("always/result.json")["eval"] == read("never/result.json")["eval"]


@pytest.mark.parametrize("batch", [3, 40])
def test_validation_agrees_with_a_full_evaluation(forgetful, batch):
    made = compose(*TINY[:2], "task.max_steps=150")
    policy = Checkpoint.load(Path(forgetful["out"], "best.pt")).policy()
    setup = navsim.Setup("fast", batch, "validation")
    with evaluation_env(made, setup, 0) as one, evaluation_env(made, setup, 0) as other:
        quick, full = Validation.play(one, policy, 20), evaluate(other, policy, 20)
    assert quick.rates == full.summary.outcomes and 0 < quick.rates["success"] < 1
    assert quick.lengths.tolist() == [row["steps"] for row in full.rows]
    np.testing.assert_allclose(quick.returns, [row["return"] for row in full.rows], rtol=1e-4)


def test_training_is_always_evaluated_on_its_last_policy(refused):
    assert "navsim eval" in refused("ablate", *KART, "eval.checkpoint=best")


def test_a_run_with_no_best_policy_says_so(cli, refused):
    cli("train", *KART, "out=run")
    Path("run/best.pt").unlink()
    for command in ("eval", "export"):
        assert "kept no best.pt" in refused(command, "run", "eval.checkpoint=best")
