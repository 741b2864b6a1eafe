"""Work that was begun under other defaults for the learner keeps them."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import TINY, compose, read, write

from navsim.storage.folder import find_runs

HERE = Path(__file__).parent
EARLIER, TODAY = (2, 1024), (1, 512)


def passes(folder):
    learners = [run.config()["learner"] for run in find_runs(Path(folder))]
    return {(learner["epochs"], learner["minibatch"]) for learner in learners}


@pytest.mark.slow
def test_a_run_keeps_its_tuning_unless_another_is_asked_for(cli, refused):
    shutil.copytree(HERE / "format_1_with_tune/run", "run")
    command = read("run/provenance.json")["command"][1:]
    assert "is finished" in cli(*command).out
    assert "learner.epochs was 2 and is now 1" in refused(*command, "learner.epochs=1")
    cli("train", "--from", "run", "steps=500", "out=again")
    cli(*command, "steps=500", "out=anew")
    assert passes("again") == {EARLIER} and passes("anew") == {TODAY}
    assert "epochs: 2" in cli("train", "--from", "run", "scene=urban", "--cfg").out


@pytest.mark.slow
def test_a_sweep_is_extended_under_its_own_tuning(cli):
    shutil.copytree(HERE / "format_1_with_tune/run", "sweep/base/seed_0")
    write("sweep/sweep.json", '{"format": 1, "jobs": [], "baseline": null, "compare": "spl"}')
    origin = Path("sweep/base/seed_0/provenance.json")
    origin.write_text(origin.read_text().replace("{", '{"variant": "base",', 1))
    command = [*read(origin)["command"][1:], "workers=1", "out=sweep"]
    said = cli(*command, "seeds=2").out
    assert "1 of 2 jobs are already done" in said
    assert "began with: learner.clip=0.2 learner.epochs=2" in said
    assert passes("sweep") == {EARLIER}
    shutil.rmtree(origin.parent)  # the job that was added tells the same
    assert compose(*command[1:]).learner.epochs == 2


@pytest.mark.parametrize(
    ("then", "now"), [("learner.epochs=3", "seed=0"), ("experiment=mine", "experiment=mine")]
)
def test_what_the_user_chose_is_no_default(cli, refused, then, now):
    write("conf/experiment/mine.yaml", "learner: {epochs: 3}")
    cli("train", *TINY, "--config-dir=conf", then, "out=run")
    write("conf/experiment/mine.yaml", "")
    assert "epochs was 3 and is now 1" in refused(
        "train", *TINY, "--config-dir=conf", now, "out=run"
    )


def test_a_run_with_the_revised_tuning_is_the_same_run(cli):
    shutil.copytree(HERE / "format_1_with_tune/revised_run", "revised_run")
    assert "is finished" in cli(*read("revised_run/provenance.json")["command"][1:]).out
    assert passes("revised_run") == {TODAY}
    cli("eval", "revised_run", "out=again")
    outcomes = [read(f"{run}/result.json")["eval"]["outcomes"] for run in ("again", "revised_run")]
    assert outcomes[0] == outcomes[1]


def test_an_older_run_from_a_script_does_not_pass_its_budget_off_as_a_default(refused):
    shutil.copytree(HERE / "format_1_with_tune/revised_run", "revised_run")
    origin = read("revised_run/provenance.json")
    write("revised_run/provenance.json", json.dumps(origin | {"command": ["script.py"]}))
    command = [word for word in origin["command"][1:] if not word.startswith("steps=")]
    assert "steps was 150000" in refused(*command)
