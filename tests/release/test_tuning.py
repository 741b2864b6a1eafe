"""Work that was begun without `ppo_tuning.revised` goes on without it."""

import json
import shutil
from pathlib import Path

from helpers import TINY, compose, read

from navsim.runs.folder import find_runs

HERE = Path(__file__).parent
EARLIER, REVISED = (2, 1024), (1, 512)


def passes(folder):
    learners = [run.config()["learner"] for run in find_runs(Path(folder))]
    return {(learner["epochs"], learner["minibatch"]) for learner in learners}


def test_a_run_keeps_its_tuning_unless_another_is_asked_for(cli, refused):
    shutil.copytree(HERE / "format_1_with_tune/run", "run")
    command = read("run/provenance.json")["command"][1:]
    assert "learner.epochs was 2 and is now 1" in refused(*command, "learner.epochs=1")
    cli("train", "--from", "run", "steps=500", "out=again")
    cli(*command, "steps=500", "out=anew")
    assert passes("again") == {EARLIER} and passes("anew") == {REVISED}
    printed = cli("train", "--from", "run", "scene=urban", "--cfg").out
    assert all(line in printed for line in ("epochs: 2", "minibatch: 2048", "rate: 0.004"))


def test_a_sweep_is_extended_under_its_own_tuning(cli):
    command = ["train", "-m", *TINY, "workers=1", "out=sweep"]
    earlier = ["learner.epochs=2", "learner.minibatch=1024", "learner.learning_rate=8e-3"]
    cli(*command, "seeds=1", *earlier)
    (path,) = Path("sweep").glob("*/*/provenance.json")
    path.write_text(json.dumps({k: v for k, v in read(path).items() if k != "revised_tuning"}))
    assert "1 of 2 jobs are already done" in cli(*command, "seeds=2").out
    assert passes("sweep") == {EARLIER}
    shutil.rmtree(path.parent)  # the job that was added tells the same
    assert compose(*TINY, "out=sweep").settings.learner.epochs == 2


def test_a_run_with_the_revised_tuning_is_the_same_run(cli):
    shutil.copytree(HERE / "format_1_with_tune/revised_run", "revised_run")
    assert "is finished" in cli(*read("revised_run/provenance.json")["command"][1:]).out
    assert passes("revised_run") == {REVISED}
    cli("eval", "revised_run", "out=again")
    outcomes = [read(f"{run}/result.json")["eval"]["outcomes"] for run in ("again", "revised_run")]
    assert outcomes[0] == outcomes[1]
