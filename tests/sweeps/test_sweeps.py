import csv
import os
import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from helpers import (
    BRIEF,
    KART,
    TINY,
    by_name,
    finish,
    living,
    read,
    start,
    term_plugin,
    wait_for,
    write,
)

from navsim.config.composer import Composer
from navsim.storage.composing import composer_for
from navsim.sweeps.plan import SweepPlan


@pytest.mark.parametrize(
    ("more", "zeroed"),
    [
        ([], {"full": [], "no_arrival": ["arrival"], "no_collision": ["collision"]}),
        (["ablate.terms=[collision]"], {"full": [], "no_collision": ["collision"]}),
        (
            ["ablate.keep_one=true"],
            {"full": [], "only_arrival": ["collision"], "only_collision": ["arrival"]},
        ),
    ],
)
def test_the_variants_of_an_ablation(more, zeroed):
    plan = SweepPlan.of(Composer(), ["rewards=sparse", *more], ablate=True)
    assert {name: list(cfg.settings.zero) for name, cfg in plan.variants.items()} == zeroed
    assert [job.seed for job, _ in plan.jobs] == [0, 1, 2, 3, 4] * len(zeroed)


def test_sweeps_that_would_mislead_are_refused_before_any_job(refused):
    typo = refused("train", *KART, "-m", "gamma=0.9,0.8", "compare=reward_raw/pda")
    assert "Did you mean 'reward_raw/pad'?" in typo


@pytest.mark.slow
def test_an_ablation_may_zero_the_only_term(cli):
    cli("ablate", *KART, "rewards.pad_reward=0", "seeds=1", "workers=1", "out=sweep")
    assert by_name("sweep")["no_finish"]["seeds"] == [0]


def test_a_summary_says_when_it_cannot_show_much(cli):
    said = cli("train", "-m", *TINY, "steps=160", "gamma=0.9,0.8", "workers=1").err
    assert "The baseline never succeeded" in said
    assert "In gamma=0.9, gamma=0.8: Training ended before its first episodes did" in said


def test_a_sweep_from_one_job_inherits_neither_its_seed_nor_its_single_worker(cli):
    cli("train", *KART, "seed=3", "workers=1", "out=run")
    plan = SweepPlan.of(composer_for(from_run="run"), ["seeds=2"])
    assert [job.seed for job, _ in plan.jobs] == [0, 1] and plan.cfg.settings.workers is None


@pytest.mark.slow
def test_an_ablation_ends_in_an_answer(cli, refused):
    words = [
        "ablate",
        "task=kart",
        "learner.episodes=60",
        "learner.epsilon_episodes=30",
        "gamma=0.9",
        "rewards.pad_reward=6",
        "task.max_steps=15",
        *BRIEF,
        "out=sweep",
    ]
    said = cli(*words).out
    variants = by_name("sweep")
    assert {name: v["conclusion"] for name, v in variants.items()} == {
        "full": "baseline",
        "no_finish": "no detectable difference",
        "no_pad": "higher",
    }
    assert "Without pad the robot succeeds 100 points more often" in said
    # Without the pad it drives straight: the full reward would pay for one landing and the finish.
    assert variants["no_pad"]["metrics"]["baseline_return"]["values"] == [16] * 5
    assert variants["no_pad"]["metrics"]["reward_raw/pad"]["mean"] == 1
    assert [path.parent.name for path in Path("sweep").rglob("report.html")] == ["sweep"]

    assert "15 of 15 jobs are already done" in cli(*words).out
    assert "holds another run" in refused(*words, "gamma=0.8")
    assert "which this sweep lacks" in refused(*words, "ablate.terms=[pad]")
    assert "seed_2, which this sweep lacks" in refused(*words, "seeds=2")
    assert "Did you mean 'pad_landings'?" in refused(*words, "compare=pad_landing")

    cli("report", "sweep", "baseline=no_pad", "compare=episode_length", "out=other")
    assert by_name("other")["full"]["difference"]["mean"] == 6
    assert "Did you mean 'success_auc'?" in refused("report", "sweep", "compare=succes_auc")

    cli("eval", "sweep", "rewards.finish_reward=100", "out=richer")
    assert by_name("richer")["no_pad"]["metrics"]["baseline_return"]["mean"] == 106


# Once training has begun, the job with gamma=0.8 does whatever the file `trouble` says.
TROUBLE = """
import os, signal, sys, time
def trouble(t):
    if t.gamma == 0.8 and t.after["step"][0] == 6 and os.path.exists("trouble"):
        open("troubled", "w").close()
        exec(open("trouble").read())
    return t.success
"""


def troubled_sweep(out):
    term = term_plugin("trouble.py", "odd", "trouble(t)", TROUBLE)
    return ["train", "-m", *KART, *term, "gamma=0.9,0.8,0.7", "workers=1", f"out={out}"]


@pytest.mark.slow
def test_a_broken_sweep_run_again_equals_an_unbroken_one(cli):
    cli(*troubled_sweep("unbroken"))
    words = troubled_sweep("sweep")

    write("trouble", "os.kill(os.getpid(), signal.SIGKILL)")
    assert "SIGKILL" in cli(*words, status=1).out
    summary = read("sweep/summary.json")
    assert [(job["name"], job["seed"]) for job in summary["failed"]] == [("gamma=0.8", 0)]
    assert [len(variant["runs"]) for variant in summary["variants"]] == [1, 0, 1]
    kept = Path("sweep/gamma=0.9/seed_0/result.json").stat().st_mtime_ns

    write("trouble", "sys.exit(7)")
    cli(*words, status=1)
    assert "SystemExit: 7" in read("sweep/summary.json")["failed"][0]["error"]

    write("trouble", "time.sleep(600)")
    for how in (signal.SIGINT, signal.SIGKILL):
        Path("troubled").unlink()
        process = start(*words)
        wait_for(Path("troubled").exists)
        if how == signal.SIGINT:
            os.killpg(process.pid, how)  # as the terminal does
            assert "out=sweep" in finish(process, 130)
        else:
            process.kill()
            finish(process, -how)
        wait_for(lambda group=process.pid: not living(group), 20)

    Path("trouble").unlink()
    assert "2 of 3 jobs are already done" in cli(*words).out
    unbroken = Path("unbroken/summary.json").read_text()  # a warning names its run's folder
    assert Path("sweep/summary.json").read_text() == unbroken.replace("unbroken", "sweep")
    assert Path("sweep/curves.csv").read_text() == Path("unbroken/curves.csv").read_text()
    assert Path("sweep/gamma=0.9/seed_0/result.json").stat().st_mtime_ns == kept


def test_any_folder_of_runs_is_summed_up_with_the_seed_as_the_unit(cli):
    for name, more in {
        "=1+1": [],
        "b": ["seed=1"],
        "c": ["gamma=0.9", "zero=pad", "task.pad=4"],
    }.items():
        cli("train", *KART, *more, f"out=runs/{name}")
    write("runs/config.yaml", "the user's own: file")
    cli("report", "runs", "baseline==1+1")
    interval = by_name("runs")["=1+1"]["metrics"]["success_auc"]
    assert len(interval["values"]) == 2 and interval["low"] < interval["high"]
    with Path("runs/summary.csv").open() as file:
        assert {row["variant"] for row in csv.DictReader(file)} == {"c", "'=1+1"}

    shutil.copytree("runs/b", "runs/b again")
    cli("report", "runs")
    assert by_name("runs")["=1+1"]["metrics"]["success_auc"] == interval


def test_counting_episodes_twice_does_not_narrow_an_interval(cli):
    # Every episode of the kart is the same, so asking for more of them only counts it again.
    for episodes in (4, 8):
        for seed in range(3):
            more = [f"seed={seed}", f"eval.episodes={episodes}", "learner.episodes=1"]
            cli("train", *KART, *more, f"out=with_{episodes}/{seed}")
        cli("report", f"with_{episodes}")
    few, many = (read(f"with_{n}/summary.json")["variants"][0]["metrics"] for n in (4, 8))
    assert few == many and few["pad_landings"]["low"] < few["pad_landings"]["high"]


def test_a_plugin_edited_during_a_sweep_does_not_mix_its_seeds(cli):
    edit = "edit = lambda t: t.after['step'][0] == 6 and open('mine.py', 'a').write('#')"
    term = term_plugin("mine.py", "mine", "(edit(t), t.success)[1]", edit)
    cli("train", *KART, *term, "seeds=2", "workers=1", "out=sweep", status=1)
    (failure,) = read("sweep/summary.json")["failed"]
    assert failure["seed"] == 1 and "edited while the sweep ran" in failure["error"]


def test_an_ablation_is_planned_for_each_swept_reward():
    plan = SweepPlan.of(Composer(), ["task=kart", "rewards=kart,kart_progress"], ablate=True)
    assert {name: cfg.reward.active for name, cfg in plan.variants.items()} == {
        "rewards=kart,full": ["finish", "pad"],
        "rewards=kart,no_finish": ["pad"],
        "rewards=kart,no_pad": ["finish"],
        "rewards=kart_progress,full": ["finish", "progress"],
        "rewards=kart_progress,no_finish": ["progress"],
        "rewards=kart_progress,no_progress": ["finish"],
    }


def test_two_axes_may_share_a_table_but_not_a_key(refused):
    weights = "rewards.terms.pad={weight:0},{weight:2}"
    plan = SweepPlan.of(
        Composer(), ["task=kart", weights, "rewards.terms.pad={once:true},{once:false}"]
    )
    pads = [cfg.reward.entries["pad"] for cfg in plan.variants.values()]
    assert [(pad.weight, pad.parameters["once"]) for pad in pads] == [
        (weight, once) for weight in (0, 2) for once in (True, False)
    ]
    for twice in ([weights, "rewards.terms.pad.weight=1,3"], ["gamma=0.9,0.8", "+gamma=0.7,0.6"]):
        assert "is swept twice" in refused("train", "-m", "task=kart", *twice)


def test_an_interpolated_seed_is_each_jobs_own():
    plan = SweepPlan.of(Composer(), ["task=kart", "rewards.pad_reward=${seed}", "seeds=3"])
    assert [cfg.reward.entries["pad"].weight for _, cfg in plan.jobs] == [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("second", ["v2/mine.py", "v2/other.py"])
def test_each_job_has_its_own_version_of_a_plugin(cli, second):
    added = term_plugin("v1/mine.py", "flat", "0 * t.after['step'] + 1")[1]
    term_plugin(second, "flat", "0 * t.after['step'] + 2")
    words = [*KART, "task.max_steps=5", "zero=[finish,pad]", added, "seeds=2", "workers=1"]
    cli("train", "-m", *words, f"plugins=[v1/mine.py],[{second}]", "out=sweep")
    cli("eval", "sweep", "workers=1", "out=again")
    for folder in ("sweep", "again"):
        metrics = [variant["metrics"] for variant in by_name(folder).values()]
        assert [own["reward_raw/flat"]["values"] for own in metrics] == [[5, 5], [10, 10]]
        assert [own["baseline_return"]["values"] for own in metrics] == [[5, 5], [5, 5]]


@pytest.mark.slow
def test_runs_that_were_evaluated_otherwise_are_not_compared(cli, refused):
    cli("train", *TINY, "out=runs/a")
    cli("train", *TINY, "rewards=safety", "eval.sim=pybullet", "out=runs/b")
    for command in ("report", "figures"):
        error = refused(command, "runs")
        assert "has eval.sim=fast" in error and "has eval.sim=pybullet" in error
    cli(*shlex.split(error.rpartition(": ")[2])[1:], "workers=1", "out=alike")
    assert {read(path)["eval"]["sim"] for path in Path("alike").glob("*/*/result.json")} == {
        "pybullet"
    }


def test_a_difference_between_tests_that_no_name_shows_is_said(cli):
    cli("train", *TINY, "out=runs/a")
    cli("train", *TINY, "rewards=precision", "task.arrival_radius=3", "out=runs/b")
    assert "these differ in task.arrival_radius" in cli("report", "runs").err


@pytest.mark.slow
def test_an_evaluations_advice_on_seeds_can_be_followed(cli):
    evaluate = ["task.max_steps=20,30", "workers=1"]
    cli("train", *KART, "out=run")
    said = " ".join(cli("eval", "run", *evaluate).out.split())
    seeds = re.search(r"train each with (seeds=\d+), and run this command on those runs", said)[1]
    cli("train", *KART, seeds, "workers=1", "out=runs")
    assert "seeds to tell" not in cli("eval", "runs", *evaluate).out
