"""A task that is written from the manual, with one metric, and one that declares none."""

import re
from pathlib import Path

import pytest
from helpers import compose, read, write

import navsim

MANUAL = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
DOCKING = re.search(r"```python\n(# docking.py\n.*?)```", MANUAL, re.S)[1]
TASK = ["plugins=[docking.py]", "task=docking", "audit.enabled=false", "workers=1"]
BRIEF = ["steps=8000", "eval.episodes=20"]


@pytest.mark.slow
def test_its_metric_is_in_the_result_the_ablation_and_the_page(cli):
    write("docking.py", DOCKING)
    cli("train", *TASK, *BRIEF, "out=run")
    evaluation = read("run/result.json")["eval"]
    speeds = navsim.load("run").episodes["impact_speed"].dropna()
    assert len(speeds) and evaluation["metrics"] == {"impact_speed": pytest.approx(speeds.mean())}
    assert evaluation["units"]["impact_speed"] == "m/s"
    assert "impact_speed (m/s)" in Path("run/report.html").read_text("utf-8")

    ablation = ["seeds=2", "ablate.terms=[crashed]", "compare=impact_speed", "out=ablation"]
    printed = cli("ablate", *TASK, *BRIEF, *ablation).out
    assert re.search(r"impact speed\s+full +[\d.]+ m/s\s+no_crashed", printed)
    assert "impact_speed" in Path("ablation/report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["impact", "impact_speed_p5", "crashed_rate"])
def test_another_name_is_refused_before_any_training(refused, name):
    write("docking.py", DOCKING)
    assert "is not a metric" in refused("ablate", *TASK, f"compare={name}", "out=ablation")
    assert not Path("ablation").exists()


def test_a_metric_that_is_not_declared_can_still_be_compared(cli):
    write("docking.py", DOCKING.replace("def metric_table", "def unused"))
    cli("train", *TASK, *BRIEF, "seeds=1", "compare=impact_speed", "out=sweep")
    (variant,) = read("sweep/summary.json")["variants"]
    assert variant["metrics"]["impact_speed"]["mean"] > 0


def test_a_member_that_is_no_longer_read_gets_a_warning(cli):
    write("docking.py", DOCKING + '\n    tails = ("impact_speed",)\n')
    cli("train", *TASK, *BRIEF, "out=run")
    (warning,) = [text for text in read("run/result.json")["warnings"] if "Docking.tails" in text]
    assert "has_tail=True" in warning


@pytest.mark.parametrize("task", ["navigation", "pendulum", "kart"])
def test_the_built_in_tasks_declare_all_that_they_measure(task):
    result = navsim.train(
        [f"task={task}", "sim=fast", "eval.sim=fast", "audit.enabled=false"]
        + ([] if task == "kart" else BRIEF)
    )
    declared = compose(f"task={task}").metric_table
    measured = {name.removesuffix("_p5") for name in result["eval"]["metrics"]}
    assert measured and measured <= declared.keys()
