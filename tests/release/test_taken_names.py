"""A saved run whose plugin uses names that are navsim's own still opens."""

import shutil
from pathlib import Path

import pytest
from helpers import compose, read

import navsim


@pytest.fixture(autouse=True)
def saved(isolated):
    shutil.copytree(Path(__file__).parent / "format_1_taken_names", ".", dirs_exist_ok=True)


def test_it_is_evaluated_ablated_and_resumed_with_its_own_code(cli):
    expected = read("run/result.json")["eval"]["terms"]["mine"]["raw"]
    assert expected == 5 * len("late") * (1 + 2)  # five steps of the plugin's formula
    assert navsim.evaluate("run", trust=True)["eval"]["terms"]["mine"]["raw"] == expected
    full = navsim.ablate(["seeds=1", "workers=1"], from_run="run", trust=True)["variants"][0]
    assert full["metrics"]["reward_raw/mine"]["mean"] == expected
    Path("run/result.json").unlink()
    assert "Resuming" in cli("train", "--from", "run", "--trust", "out=run").out


def test_a_later_run_has_navsims_term_again():
    navsim.evaluate("run", trust=True)
    term = compose("+rewards.terms.it={type:jerk,weight:-1}").reward.terms["it"]
    assert type(term).__module__ == "navsim_rewards.effort"


def test_a_new_run_must_rename_it(refused):
    assert "'jerk' is taken" in refused(*read("run/provenance.json")["command"][1:], "out=new")
