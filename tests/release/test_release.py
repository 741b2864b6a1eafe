"""What a release promises. Add to these files, but never take away or change."""

import inspect
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from helpers import compose, read, rows, without_validation

import navsim
from navsim.cli.commands import program
from navsim.common.tree import flatten
from navsim.config.app import hydra_app
from navsim.config.selection import GROUPS
from navsim.reward.term import TERMS

HERE = Path(__file__).parent
MODULES = ("navsim", "navsim.sb3", "navsim.rsl_rl", "navsim.hosting", "navsim_tasks.navigation")
CONFIGS = [
    ["task=pendulum"],
    ["task=kart"],
    ["scene=clutter"],
    ["scene=urban"],
    ["scene=map", "scene.path=x"],
    ["scene=barn", "scene.path=x"],
    ["scene=layout"],
    ["scene=crossing"],
    ["robot=racecar"],
    ["robot=holonomic"],
    ["experiment=parking"],
    ["task=gym", "task.id=CartPole-v1"],
]


def interface():
    """Each public name, argument, command, option and key, as a line."""
    lines = {f"command {name}" for name in program.commands}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            lines |= described(f"{module.__name__}.{name}", getattr(module, name))
    for name, cls in TERMS.items():
        lines |= {f"term {name}", *(f"term {name} {p}" for p in inspect.signature(cls).parameters)}
    with hydra_app(()) as app:
        options = app.config_loader().get_group_options
        lines |= {f"group {group}={option}" for group in GROUPS for option in options(group)}
    for overrides in CONFIGS:
        made = compose(*overrides)
        lines |= {f"key {key}" for key in flatten(made.to_dict())}
        lines |= {f"key rewards.{alias}" for alias in made.origin.aliases}
        lines |= {f"quantity {made.task_name} {name}" for name in made.task.quantities()}
    return lines


def described(name, thing):
    lines = {name}
    ours = getattr(thing, "__module__", "").startswith("navsim")
    if ours and not (isinstance(thing, type) and issubclass(thing, Exception)):
        for place, argument in enumerate(inspect.signature(thing).parameters.values()):
            at = f" at {place}" if argument.kind is argument.POSITIONAL_OR_KEYWORD else ""
            lines.add(f"{name} takes {argument.name}{at}")
    if ours and isinstance(thing, type):
        parts = [base for base in thing.__bases__ if base.__module__ == "navsim.env.interfaces"]
        members = {member for part in (thing, *parts) for member in vars(part)}
        lines |= {f"{name}.{member}" for member in members if not member.startswith("_")}
    return lines


def test_the_public_interface_is_as_pinned():
    assert interface() == set((HERE / "interface.txt").read_text().splitlines())


@pytest.mark.slow
def test_a_run_of_format_1_still_works(cli):
    shutil.copytree(HERE / "format_1/run", "run")
    saved = read("run/result.json")["eval"]
    assert f"Success: {saved['success_rate']:.1%}" in cli("report", "run").out
    cli("eval", "run", "--trust", "out=again")
    again = read("again/result.json")["eval"]
    assert again["outcomes"] == saved["outcomes"] and saved["success_rate"] > 0.5
    assert again["terms"]["slow"]["raw"] == pytest.approx(saved["terms"]["slow"]["raw"], rel=0.05)
    cli("train", "--from", "run", "--trust", "steps=500", "audit.enabled=false")
    assert navsim.load_policy("run")([5.0] * 32 + [9, 0, 1, 0, 1, 0])[0] > 0.5


def test_a_sweep_of_format_1_still_works(cli):
    shutil.copytree(HERE / "format_1/sweep", "sweep")
    saved = read("sweep/summary.json")

    def successes(summary):
        return {v["name"]: v["metrics"]["success_rate"]["values"] for v in summary["variants"]}

    cli("report", "sweep")
    cli("eval", "sweep", "workers=1", "out=again")
    assert (
        successes(read("sweep/summary.json"))
        == successes(read("again/summary.json"))
        == successes(saved)
    )


@pytest.mark.slow
def test_a_stopped_run_of_format_1_is_resumed_and_exported(cli):
    shutil.copytree(HERE / "format_1/stopped_run", "stopped_run")
    shutil.copy("stopped_run/plugins/slow.py", ".")
    first = rows("stopped_run")[0]
    assert "Resuming" in cli(*read("stopped_run/provenance.json")["command"][1:]).out
    result = read("stopped_run/result.json")
    assert result["resumed"] and result["steps"] >= 100_000 and rows("stopped_run")[0] == first
    cli("export", "stopped_run")
    assert read("stopped_run/policy.json")["size"] == 38


def test_a_stopped_sweep_of_format_1_is_finished_and_extended_with_no_job_redone(cli):
    shutil.copytree(HERE / "format_1/stopped_sweep", "stopped_sweep")
    done = {path: path.stat().st_mtime_ns for path in Path("stopped_sweep").glob("*/*/result.json")}
    command = read(min(done).with_name("provenance.json"))["command"][1:]
    assert f"{len(done)} of 12 jobs are already done" in cli(*command, "seeds=3").out
    assert {path: path.stat().st_mtime_ns for path in done} == done and len(done) == 5
    assert [v["seeds"] for v in read("stopped_sweep/summary.json")["variants"]] == [[0, 1, 2]] * 4


def test_a_run_of_format_1_is_trained_again_to_the_last_digit(cli):
    # Q-learning's arithmetic, unlike a network's, is the same on every processor.
    saved = HERE / "format_1/sweep/rewards=kart/seed_1"
    cli("train", "--from", saved, "out=again")
    assert without_validation(rows("again")) == rows(saved)
