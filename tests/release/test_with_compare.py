"""What the release that brought `compare` saved. Add to it, but never take away or change."""

import shutil
from pathlib import Path

import pytest
from helpers import read

import navsim
from navsim.common.tree import flatten

SAVED = Path(__file__).parent / "format_1_with_compare"


@pytest.fixture(autouse=True)
def saved_work(isolated):
    shutil.copytree(SAVED, ".", dirs_exist_ok=True)


def command_of(folder):
    command = read(f"{folder}/.command.json")
    return [*command["verb"], *command["overrides"]]


@pytest.mark.slow
@pytest.mark.parametrize("run", ["required", "sac", "recurrent"])
def test_a_run_is_reported_evaluated_and_exported(cli, run):
    saved = read(f"{run}/result.json")["eval"]
    assert "Success: 100.0%" in cli("report", run).out
    assert "is finished" in cli(*command_of(run)).out
    for checkpoint in ("best", "last"):
        again = navsim.evaluate(run, {"eval.checkpoint": checkpoint})["eval"]
        assert again["outcomes"] == saved["outcomes"]
    assert again["return"] == pytest.approx(saved["return"], rel=0.02)
    assert navsim.export(run)["size"] == navsim.load_policy(run).description["size"]


@pytest.mark.slow
def test_a_run_keeps_its_requirements_and_its_map(cli):
    assert "met: angular_jerk <= 20" in cli("report", "required").out
    assert "map.pdf" in navsim.figures("required")["files"]


def test_a_comparison_is_reported_with_all_that_it_had(cli):
    saved = flatten(read("comparison/summary.json"))
    cli("report", "comparison")
    again = read("comparison/summary.json")
    assert saved.keys() <= flatten(again).keys()
    for then, now in zip(saved["variants"], again["variants"], strict=True):
        assert now["metrics"]["spl"]["mean"] == then["metrics"]["spl"]["mean"]
    assert "table.tex" in navsim.figures("comparison")["files"]


def test_an_audit_is_drawn_and_repeated(cli):
    saved = read("audit/audit.json")
    assert "map.pdf" in navsim.figures("audit")["files"]
    assert "learner.epochs was" in cli(*command_of("audit"), "learner.epochs=7", status=2).err
    cli(*command_of("audit"), status=1)
    assert flatten(saved).keys() <= flatten(read("audit/audit.json")).keys()
