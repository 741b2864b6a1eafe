"""What the release that brought `tune` saved. Add to these files, but never take away or change."""

import shutil
from pathlib import Path

import pytest
from helpers import compose, read

import navsim
from navsim.common.tree import flatten

SAVED = Path(__file__).parent / "format_1_with_tune"


def command_of(run):
    return read(f"{run}/provenance.json")["command"][1:]


def results(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob("*/*/result.json")}


@pytest.mark.slow
@pytest.mark.parametrize("run", ["run", "gym_run"])
def test_a_run_is_reported_evaluated_exported_and_started_from(cli, run):
    shutil.copytree(SAVED / run, run)
    saved = read(f"{run}/result.json")["eval"]
    assert "Success: 100.0%" in cli("report", run).out
    assert "is finished" in cli(*command_of(run)).out
    cli("eval", run, "out=again")
    again = read("again/result.json")["eval"]
    assert again["outcomes"] == saved["outcomes"]
    assert again["return"] == pytest.approx(saved["return"], rel=0.02)
    assert saved["metrics"].keys() <= again["metrics"].keys()
    cli("export", run)
    assert read(f"{run}/policy.json")["size"] == navsim.load_policy(run).description["size"]
    cli("train", "--from", run, f"init={run}", "steps=500", "audit.enabled=false", "out=more")
    assert read("more/result.json")["eval"]["success_rate"] > 0.5


def test_navsims_own_terms_are_not_fingerprinted():
    """Or an upgrade would make every run with an expression another run."""
    assert compose("+rewards.terms.own={expr:speed,weight:1}").hashes["classes"] == {}


def test_a_sweep_is_extended_with_no_job_redone(cli):
    shutil.copytree(SAVED / "sweep", "sweep")
    done = results("sweep")
    assert "6 of 9 jobs are already done" in cli(*command_of("sweep/full/seed_0"), "seeds=3").out
    assert done.items() < results("sweep").items()
    cli("figures", "sweep", "out=paper")
    assert Path("paper/table.tex").is_file()


def test_an_audit_is_replaced_by_one_with_all_that_it_had(cli):
    shutil.copytree(SAVED / "audit", "audit")
    saved = read("audit/audit.json")
    kart = [word for word in command_of(SAVED / "sweep/full/seed_0") if word.startswith("task")]
    cli("audit", *kart, "learner.episodes=60", "learner.epsilon_episodes=40", "out=audit", status=1)
    again = read("audit/audit.json")
    assert flatten(saved).keys() <= flatten(again).keys()
    assert read("audit/earlier/audit.json") == saved
    assert again["verdict"] == saved["verdict"] == "loophole"


@pytest.mark.slow
def test_a_tune_is_reported_and_extended_and_its_preset_trains(cli):
    shutil.copytree(SAVED / "tune", "tune")
    saved, done = read("tune/tune.json"), results("tune")
    assert "met: trial 1" in cli("report", "tune").out
    cli("figures", "tune", "out=paper")
    cli(
        "train",
        "task=kart",
        "--config-dir",
        "tune/conf",
        "rewards=tuned",
        "learner.episodes=10",
        "out=run",
    )
    assert read("run/result.json")["eval"]["terms"]["pad"]["weight"] == 0.5
    cli(*command_of("tune/trial_0/seed_10000"), "tune.trials=3")
    assert done.items() < results("tune").items()
    values = [
        [trial["values"] for trial in each["trials"]] for each in (saved, read("tune/tune.json"))
    ]
    assert values[0] == values[1][:2]
