"""The manual's examples run, with short budgets, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, read, write
from navigation_fixtures import barn_folder, room_map, rover_urdf

from navsim.cli.commands import program
from navsim.runs.composing import composer_for
from navsim.sweeps.plan import SweepPlan
from navsim.sweeps.preflight import check_plan

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = ["steps=2000", "eval.episodes=2", "audit.enabled=false"]


def examples(page):
    """Writes the blocks that name a file, runs the other Python, and yields the commands."""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S):
        if named := re.match(r"# (\S+\.(py|yaml))\n", text):
            write(named[1], text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), {})
        elif language == "sh":
            yield from (
                shlex.split(line)[1:] for line in text.splitlines() if line.startswith("navsim")
            )


def test_the_extending_page(cli):
    for words in examples(ROOT / "docs/extending.md"):
        brief = {"train": SHORT, "audit": ["audit.search=false"]}.get(words[0], [])
        cli(*words, *([] if "task=docking" in words else brief))
    assert read("docking/result.json")["eval"]["success_rate"] > 0.9
    terms = read("gentle/result.json")["eval"]["terms"]
    assert terms["jerk"]["weighted"] == pytest.approx(-0.1 * terms["jerk"]["raw"]) != 0
    hover = read(min(Path().glob("outputs/*audit/audit.json")))["behaviours"]["hover"]
    assert 0 < hover["terms"]["bonus"] < 200  # paid once, though it stays within the radius


@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "extending"], ids=lambda p: p.stem)
def test_commands_compose_and_links_resolve(cli, page):
    room_map("maps").rename("maps/office.yaml")
    barn_folder()
    write("rover.urdf", rover_urdf())
    for words in examples(page):
        if page.stem == "training" and ("out=noisy" in words or "noisy" in words):
            cli(*words, *(SHORT if words[0] == "train" else ["workers=1"]))  # later ones use it
        elif "--cfg" in words:
            cli(*words)
        elif words[0] == "tune":
            brief = ["tune.trials=1", "tune.seeds=1", "audit.search=false", "eval.sim=fast"]
            cli(*words, *SHORT, *brief, "workers=1", status=1)
        elif words[0] in ("train", "ablate", "audit") and "--from" not in words:
            given = program.commands[words[0]].make_context(words[0], words[1:]).params
            composer = composer_for(given["config_dir"], given["config_name"])
            assert (
                check_plan(SweepPlan.of(composer, given["overrides"], words[0] == "ablate")) == []
            )
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).is_file()
