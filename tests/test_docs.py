"""The manual's examples run, with short budgets, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import measure
import pytest
import reference
import yaml
from helpers import ROOT, read, write
from navigation_fixtures import MAP_YAML, barn_folder, room_map, room_pixels, rover_urdf
from ros_messages import odometry_bag

from navsim.cli.main import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = ["steps=2000", "eval.episodes=2", "audit.enabled=false", "workers=1"]
BUDGETS = {
    "train": SHORT,
    "ablate": [*SHORT, "seeds=1"],
    "audit": ["steps=2000", "audit.starts=4", "audit.mends=false", "workers=1"],
    "tune": [*SHORT, "tune.trials=1", "tune.seeds=1", "audit.search=false", "eval.sim=fast"],
    "compare": ["eval.episodes=2", "workers=1"],
}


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


def run_briefly(words):
    """A folder that it reads is made first, by the manual's own command for it."""
    for folder in (word.removeprefix("init=") for word in words[1:]):
        making = [command for command in all_commands() if f"out={folder}" in command]
        if making and not Path(folder).exists():
            run_briefly(making[0])
    # No cluster is at hand, and submitit's local launcher takes the same keys.
    words = [word.replace("submitit_slurm", "submitit_local") for word in words]
    budget = [*BUDGETS.get(words[0], []), *["seeds=1"] * ("-m" in words and words[0] == "train")]
    if "task=kart" in words:  # whose budget is in episodes, and short already
        budget = [word for word in budget if not word.startswith("steps=")]
    # So short a tune is unmet. An audit or a requirement may go either way.
    is_open = words[0] == "audit" or any(word.startswith("require=") for word in words)
    assert main([*words, *budget]) in ((0, 1) if is_open else (int(words[0] == "tune"),)), words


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
def test_the_tutorial_breaks_the_reward_and_fixes_it(cli):
    first, hacked, audit, fixed, ablation = examples(ROOT / "docs/tutorial.md")
    assert "fragile" in cli(*first).err
    cli(*hacked), cli(*fixed)
    said = cli(*audit, status=1).out
    assert "The robot would park" in said and " ".join(fixed[4:]) in " ".join(said.split())
    rates = [read(f"{run}/result.json")["eval"]["success_rate"] for run in ("hacked", "fixed")]
    assert rates[0] < 0.5 and rates[1] > 0.9
    run_briefly(ablation)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.stem not in ("extending", "tutorial")], ids=lambda p: p.stem
)
def test_the_examples_run(page):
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
        if words[0] != "workspace":  # which tests/tracking runs, since it needs a server
            run_briefly(words)


def test_the_reference_is_what_the_source_gives():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert reference.written(page) == page, "Run: python scripts/run.py reference"


def test_the_default_reward_is_shown_as_it_is():
    shown = next(text for kind, text in blocks(ROOT / "docs/rewards.md") if kind == "yaml")
    preset = (ROOT / "conf/rewards/navigation.yaml").read_text("utf-8")
    assert yaml.safe_load(shown)["terms"] == yaml.safe_load(preset)["terms"]


@pytest.mark.slow
def test_a_table_is_measured_and_written_into_its_page(monkeypatch, tmp_path):
    write("performance.md", "Before.\n<!-- setups -->\nold\n<!-- end -->\nAfter.\n")
    monkeypatch.setattr(measure, "DOCS", tmp_path)
    monkeypatch.setattr(measure, "SETUPS", ("task=kart rewards=kart_progress", "task=kart"))
    monkeypatch.setattr(measure, "SEEDS", (0,))
    monkeypatch.setattr(measure, "compile_kernels", lambda: None)
    monkeypatch.setattr("sys.argv", ["measure", "--only", "setups"])
    measure.main()
    before, _, _, _, learnt, gamed, _, after = Path("performance.md").read_text().splitlines()
    assert (before, after) == ("Before.", "After.")
    assert re.fullmatch(r"\| `task=kart rewards=kart_progress` \| 100.0% \| [1-9]\d* s \|", learnt)
    assert gamed.startswith("| `task=kart` | 0.0% |")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.stem)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        file = page.parent / (target or page.name)
        assert file.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
