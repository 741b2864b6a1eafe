import pickle
import shutil
from pathlib import Path

import pytest
from helpers import (
    BRIEF,
    KART,
    TINY,
    by_name,
    finish,
    read,
    rows,
    start,
    term_plugin,
    write,
)
from pytest import approx


@pytest.mark.slow
def test_a_job_is_the_same_alone_in_a_sweep_and_under_a_launcher(cli):
    grid = ["-m", "rewards.tracking_fine_std=1,2", *TINY, "seed=1"]
    cli("train", *grid, "out=pool")
    finish(start("train", *grid, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "out=joblib"))
    cli("train", *TINY, "seed=1", "rewards.tracking_fine_std=2", "out=alone")
    job = "rewards.tracking_fine_std=2/seed_1"
    assert rows("alone") == rows(f"pool/{job}") == rows(f"joblib/{job}")
    assert read("pool/summary.json") == read("joblib/summary.json")

    # Its kernel differs from the baseline's, so its episodes must be played again.
    wider = by_name("pool")["rewards.tracking_fine_std=2"]
    cli("eval", "alone", "rewards.tracking_fine_std=1", "out=rescored")
    assert wider["metrics"]["baseline_return"]["mean"] == approx(
        read("rescored/result.json")["eval"]["return"]
    )
    assert wider["conclusion"] == "one seed: no conclusion"


@pytest.mark.slow
def test_submitit_runs_plugins_and_gets_the_validation_success_rate():
    term = term_plugin("mine.py", "mine", "t.success")
    words = ["train", "-m", *KART, *term, "rewards=kart_progress,kart_once"]
    finish(start(*words, "hydra/launcher=submitit_local", "out=sweep"))
    assert by_name("sweep")["rewards=kart_progress"]["metrics"]["reward_raw/mine"]["mean"] == 1
    results = sorted(Path("sweep/.hydra").rglob("*_result.pkl"))
    returned = [pickle.loads(path.read_bytes())[1].return_value for path in results]
    rates = [
        read(path)["validation_success_rate"] for path in Path("sweep").glob("*/*/result.json")
    ]
    assert sorted(returned) == sorted(rates) and 1 in returned

    shutil.rmtree("sweep/rewards=kart_once")
    finish(start(*words, "hydra/launcher=submitit_local", "out=sweep"))
    assert len(list(Path("sweep/.hydra").rglob("*_result.pkl"))) == 3  # only what was missing
    assert by_name("sweep")["rewards=kart_once"]["seeds"] == [0]


@pytest.mark.slow
def test_a_launcher_that_cannot_start_is_named_in_one_line():
    words = ["train", "-m", *KART, "seeds=2", "hydra/launcher=submitit_slurm", "out=sweep"]
    said = finish(start(*words, env={"PATH": "/nowhere"}), 2)
    assert "error: Hydra's launcher or sweeper failed" in said and "srun" in said


BISECTION = """
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

class Bisection(Sweeper):
    def __init__(self, direction):
        self.sign = {"maximize": 1, "minimize": -1}[direction]

    def setup(self, **context):
        self.launcher = Plugins.instance().instantiate_launcher(**context)

    def sweep(self, arguments):
        key, low, high = arguments[0].partition("=")[0], 0, 4
        for index in range(3):
            middle = (low + high) / 2
            (job,) = self.launcher.launch([[f"{key}={middle}"]], index)
            low, high = (middle, high) if self.sign * job.return_value > 0 else (low, middle)
"""


@pytest.mark.slow
def test_an_optimising_sweeper_steers_by_success():
    write("mine/hydra_plugins/bisection.py", BISECTION)
    settings = "{_target_: hydra_plugins.bisection.Bisection, direction: minimize}"  # as Optuna's
    write("conf/hydra/sweeper/bisection.yaml", settings)
    words = ["-m", "--config-dir", "conf", "task=kart", *BRIEF, "hydra/sweeper=bisection"]
    words += ["rewards.pad_reward=interval(0,4)", "out=sweep"]
    finish(start("train", *words, env={"PYTHONPATH": str(Path("mine").absolute())}))
    # The kart stops finishing at a pad reward of 0.794.
    assert set(by_name("sweep")) == {f"rewards.pad_reward={pad}" for pad in (2.0, 1.0, 0.5)}


# In the job with gamma 0.8, once it has a checkpoint, this signals the launcher's own process.
SIGNAL = """
import os, pathlib, psutil, signal, time
def disturb(t):
    rows = pathlib.Path("sweep/gamma=0.8/seed_0/metrics.jsonl")
    is_due = t.gamma == 0.8 and rows.exists() and rows.read_text().count("\\n") >= 2
    if is_due and os.path.exists("armed"):
        os.remove("armed")
        above = psutil.Process().parents()
        next(p for p in above if "submitit" in " ".join(p.cmdline())).kill()
        time.sleep(600)
    return t.success
"""


@pytest.mark.slow
def test_a_launched_job_that_dies_costs_the_others_nothing_and_resumes_when_it_is_run_again():
    term = term_plugin("mine.py", "mine", "disturb(t)", SIGNAL)
    words = ["train", "-m", *TINY, *term, "gamma=0.8,0.9", "hydra/launcher=submitit_local"]
    write("armed", "")
    assert "1 of the jobs failed" in finish(start(*words, "out=sweep"), status=1)
    assert [job["name"] for job in read("sweep/summary.json")["failed"]] == ["gamma=0.8"]
    assert by_name("sweep")["gamma=0.9"]["seeds"] == [0]

    finish(start(*words, "out=sweep"))
    assert read("sweep/gamma=0.8/seed_0/result.json")["resumed"]
    assert [row["env_steps"] for row in rows("sweep/gamma=0.8/seed_0")] == [512, 1024, 1536, 2000]
