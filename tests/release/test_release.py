"""What a release promises. Add to these files, but never take away or change."""

import inspect
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from helpers import read, recipe

import navsim
from navsim.cli.arguments import COMMANDS
from navsim.config.library import GROUPS, Library
from navsim.config.tree import flatten
from navsim.reward.term import TERMS

HERE = Path(__file__).parent
MODULES = ("navsim", "navsim.sb3", "navsim.rsl_rl", "navsim_tasks.navigation")
CONFIGS = [
    ["task=pendulum"],
    ["task=kart"],
    ["scene=clutter"],
    ["scene=urban"],
    ["scene=map", "scene.path=x"],
    ["scene=barn", "scene.path=x"],
]


def interface():
    """Each public name, argument, command, option and key, as a line."""
    lines = {f"command {name}" for name in COMMANDS}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            lines |= described(f"{module.__name__}.{name}", getattr(module, name))
    for name, cls in TERMS.items():
        lines |= {f"term {name}", *(f"term {name} {p}" for p in inspect.signature(cls).parameters)}
    library = Library()
    lines |= {
        f"group {g}={option}" for g in GROUPS for option in library.loader.get_group_options(g)
    }
    for overrides in CONFIGS:
        made = recipe(*overrides)
        lines |= {f"key {key}" for key in flatten(made.config.to_dict())}
        lines |= {f"key rewards.{alias}" for alias in made.aliases}
        lines |= {f"quantity {made.config.task['name']} {name}" for name in made.task.quantities()}
    return lines


def described(name, thing):
    lines = {name}
    ours = getattr(thing, "__module__", "").startswith("navsim")
    if ours and not (isinstance(thing, type) and issubclass(thing, Exception)):
        for place, argument in enumerate(inspect.signature(thing).parameters.values()):
            at = f" at {place}" if argument.kind is argument.POSITIONAL_OR_KEYWORD else ""
            lines.add(f"{name} takes {argument.name}{at}")
    if ours and isinstance(thing, type):
        lines |= {f"{name}.{member}" for member in vars(thing) if not member.startswith("_")}
    return lines


def test_the_public_interface_is_as_pinned():
    assert interface() == set((HERE / "interface.txt").read_text().splitlines())


def test_a_run_of_format_1_still_works(cli):
    shutil.copytree(HERE / "format_1/run", "run")
    saved = read("run/result.json")["eval"]
    assert f"Success: {saved['success_rate']:.1%}" in cli("report", "run").out
    cli("eval", "run", "out=again")
    again = read("again/result.json")["eval"]
    assert again["outcomes"] == saved["outcomes"] and saved["success_rate"] > 0.5
    assert again["terms"]["slow"]["raw"] == pytest.approx(saved["terms"]["slow"]["raw"], rel=0.05)
    cli("train", "--from", "run", "steps=500", "audit.enabled=false")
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
