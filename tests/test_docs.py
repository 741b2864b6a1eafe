"""The manual's examples run, with short budgets, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, read, write
from navigation_fixtures import MAP_YAML, barn_folder, room_map, room_pixels, rover_urdf
from ros_messages import odometry_bag

from navsim.cli.commands import program
from navsim.runs.composing import composer_for
from navsim.sweeps.plan import SweepPlan
from navsim.sweeps.preflight import check_plan

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = ["steps=2000", "eval.episodes=2", "audit.enabled=false"]
FEW_JOBS = ["seeds=1", "workers=1"]
ON_SAVED_WORK = ("eval", "report", "export", "figures")


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S)


def commands_in(text):
    return [shlex.split(line)[1:] for line in text.splitlines() if line.startswith("navsim")]


def examples(page):
    """Writes the blocks that name a file, runs the other Python, and yields the commands."""
    for language, text in blocks(page):
        if named := re.match(r"# (\S+\.(py|yaml))\n", text):
            write(named[1], text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), {})
        elif language == "sh":
            yield from commands_in(text)


def all_commands():
    return [c for p in PAGES for kind, text in blocks(p) if kind == "sh" for c in commands_in(text)]


def make_what_it_reads(cli, words):
    """By the manual's own command for that folder, on whichever page that stands."""
    folder = next(word for word in words[1:] if not word.startswith("-"))
    if not Path(folder).exists():
        making = next(command for command in all_commands() if f"out={folder}" in command)
        cli(*making, *SHORT, *FEW_JOBS * (making[0] == "ablate" or "-m" in making))


@pytest.mark.slow
def test_the_extending_page(cli):
    for words in examples(ROOT / "docs/extending.md"):
        brief = {"train": SHORT, "audit": ["audit.search=false"]}.get(words[0], [])
        cli(*words, *([] if "task=docking" in words else brief))
    assert read("docking/result.json")["eval"]["success_rate"] > 0.9
    assert read("searched/result.json")["eval"]["success_rate"] > 0.9
    terms = read("gentle/result.json")["eval"]["terms"]
    assert terms["jerk"]["weighted"] == pytest.approx(-0.1 * terms["jerk"]["raw"]) != 0
    hover = read(min(Path().glob("outputs/*audit/audit.json")))["behaviours"]["hover"]
    assert 0 < hover["terms"]["bonus"] < 200  # given once, though it stays within the radius


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if p.stem != "extending"], ids=lambda p: p.stem)
def test_commands_run_or_at_least_compose(cli, page):
    room_map("maps").rename("maps/office.yaml")
    room_map("maps/other", room_pixels()[::-1])
    write("maps/depot.yaml", MAP_YAML.replace("room.png", "other/room.png"))
    barn_folder(), barn_folder("other_worlds", shift=0.5)
    write("rover.urdf", rover_urdf())
    odometry_bag("my_bag")
    write("params/env.yaml", (ROOT / "tests/isaac_env.yaml").read_text())
    tables = [text for _, text in blocks(ROOT / "docs/score.md") if text.startswith("time,")]
    write("drive.csv", tables[0])
    for words in examples(page):
        if words[0] in ("score", "import") or "--reward" in words:
            if "--from" in words:
                make_what_it_reads(cli, ["", words[words.index("--from") + 1]])
            cli(*words)
        elif words[0] in ON_SAVED_WORK or "--from" in words:
            make_what_it_reads(cli, words)
            cli(*words)
        elif words[0] == "compare":
            if any(f"out={words[1]}" in command for command in all_commands()):
                make_what_it_reads(cli, words)
            cli(*words, "eval.episodes=2", *["task.max_steps=20"] * ("out=table" not in words))
        elif words[0] in ("terms", "runs") or "--cfg" in words:
            cli(*words)
        elif words[0] == "tune":
            brief = ["tune.trials=1", "tune.seeds=1", "audit.search=false", "eval.sim=fast"]
            cli(*words, *SHORT, *brief, "workers=1", status=1)
        elif words[0] != "workspace":  # which tests/tracking runs, since it needs a server
            for init in (word for word in words if word.startswith("init=")):
                make_what_it_reads(cli, ["", init.removeprefix("init=")])
            given = program.commands[words[0]].make_context(words[0], words[1:]).params
            composer = composer_for(given["config_dir"], given["config_name"])
            assert (
                check_plan(SweepPlan.of(composer, given["overrides"], words[0] == "ablate")) == []
            )


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.stem)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        file = page.parent / (target or page.name)
        assert file.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
