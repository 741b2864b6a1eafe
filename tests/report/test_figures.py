import csv
import math
import os
import re
import shutil
import subprocess
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import KART, TINY, by_name, env_of, read, rows, write
from matplotlib.colors import to_rgb
from PIL import Image
from pytest import approx

import navsim
from navsim.api import figures
from navsim.reports.paper.style import line_style, print_style

needs_latex = pytest.mark.skipif(
    not (all(map(shutil.which, ("pdflatex", "pdftotext"))) or os.environ.get("CI")),
    reason="LaTeX or Poppler is not installed",
)
ABLATION = ["ablate", *KART, "learner.episodes=60", "seeds=4", "workers=1", "out=sweep"]
AWKWARD = r"50% $a_b$ & #{x} \y ~^ <|> -- [é]"


@pytest.fixture
def drawn(monkeypatch):
    """The Matplotlib figures that were saved, in order."""
    seen, usual = [], figures.rendered
    monkeypatch.setattr(figures, "rendered", lambda f, kind: seen.append(f) or usual(f, kind))
    return seen


def output(*words):
    return subprocess.check_output(list(map(str, words)), text=True, stdin=subprocess.DEVNULL)


def numbers(cell):
    return [
        float(n) for n in re.findall(r"[-+]?[\d.]+", cell.replace("$-$", "-").replace("−", "-"))
    ]


@pytest.mark.slow
def test_a_sweeps_figures_and_tables_have_the_summarys_numbers(cli, drawn):
    cli(*ABLATION, "compare=episode_length")
    cli("figures", "sweep", "figures.metrics=[episode_length,success_rate]")
    curves, differences, paths = drawn
    variants = by_name("sweep")

    axes = differences.axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        name.replace("_", " ") for name in list(variants)[1:]
    ]
    lines = [list(line.get_xdata()) for line in axes.lines[1:]]
    for v, ends, mean in zip(list(variants.values())[1:], lines[::2], lines[1::2], strict=True):
        expected = np.array([v["difference"][part] for part in ("mean", "low", "high")], float)
        assert [*mean, *ends] == approx(expected, nan_ok=True)
    assert any(v["difference"]["mean"] for v in list(variants.values())[1:])

    panel = next(axes for axes in curves.axes if axes.get_title().startswith("pad"))
    with Path("sweep/curves.csv").open() as file:
        saved = [row for row in csv.DictReader(file) if row["key"] == "reward/pad"]
    for name, line in zip(variants, panel.lines, strict=True):
        means = [float(row["mean"]) for row in saved if row["variant"] == name]
        assert list(line.get_ydata()) == approx(means, rel=1e-4)
    assert sum(len(line.get_xdata()) > 1 for line in paths.axes[0].lines) == len(variants)

    for file, rule in (("table.tex", "&"), ("table.md", " | ")):
        table = [x for x in Path("sweep/figures", file).read_text().splitlines() if rule in x]
        for v, line in zip(variants.values(), table[-len(variants) :], strict=True):
            _, length, change, success = line.split(rule)
            for cell, own, scale in (
                (length, v["metrics"]["episode_length"], 1),
                (change, v["difference"], 1),
                (success, v["metrics"]["success_rate"], 100),
            ):
                if cell is length and v["metrics"]["success_rate"]["mean"] < 0.2:
                    own = None  # a length says nothing of a kart that never finishes
                if cell is change and v["conclusion"].startswith("rarely"):
                    own = None
                ends = [own[k] for k in ("mean", "low", "high") if own and own[k] is not None]
                assert numbers(cell) == approx([scale * e for e in dict.fromkeys(ends)], abs=0.051)


@pytest.mark.slow
@needs_latex
def test_labels_stay_text_in_a_compiled_table_and_in_the_pdfs(cli):
    cli(*ABLATION, "seeds=2")
    navsim.figures("sweep", {"figures.labels.no_pad": AWKWARD, "figures.width": "8.5cm"})
    write(
        "paper.tex",
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{sweep/figures/table.tex}\end{document}",
    )
    output("pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex")
    typeset = output("pdftotext", "-layout", "paper.pdf", "-")
    assert re.search(r"50% \$a.?b\$ & #\{x\} \\y .* <\|> -- \[", typeset), typeset
    assert (
        "too few seeds" not in typeset
        and "too few seeds" in Path("sweep/figures/table.tex").read_text()
    )
    for name in ("curves", "differences", "paths"):
        pdf = f"sweep/figures/{name}.pdf"
        assert "$a_b$" in output("pdftotext", pdf, "-")
        fonts = output("pdffonts", pdf).splitlines()[2:]
        assert fonts and all("TrueType" in font and " yes yes " in font for font in fonts)
        assert output("pdfimages", "-list", pdf).count("\n") == 2  # its heading alone
        width = re.search(r"Page size: +([\d.]+)", output("pdfinfo", pdf))[1]
        assert float(width) == approx(8.5 / 2.54 * 72, abs=0.01)


def test_a_runs_figures(cli, refused, drawn):
    cli("train", *TINY, "steps=6000", "out=run")
    assert "Did you mean 'spl'" in refused("figures", "run", "figures.metrics=[spll]")
    assert "nothing is called 'x'" in refused("figures", "run", "figures.labels.x=y")
    assert "8.5cm" in refused("figures", "run", "figures.width=100")
    assert "run" in refused("figures", "run", "out=run")
    chosen = "figures.metrics=[min_clearance,metric/min_clearance]"
    cli("figures", "run", "figures.format=png", chosen, "out=paper")
    assert Image.open("paper/curves.png").width == 3.5 * 300
    (panel,), (scene,), *_ = (figure.axes for figure in drawn)
    logged = [row["metric/min_clearance"] for row in rows("run") if "metric/min_clearance" in row]
    assert panel.get_title() == "min clearance (m)"
    assert list(panel.lines[0].get_ydata()) == approx(logged)
    assert scene.get_xlabel().startswith("x (m)")
    value = read("run/result.json")["eval"]["metrics"]["min_clearance"]
    assert f"| min clearance (m) | {value:#.3g} |" in Path("paper/table.md").read_text()


def test_paths_show_any_episode_with_the_people_and_their_times(cli, refused, drawn):
    few = ["scene=frontal", "sim=fast", "eval.episodes=8", "workers=1"]
    cli("compare", "orca", "pure_pursuit", *few, "out=both")
    assert "It has 0 to 7" in refused("figures", "both", "figures.episode=8")
    cli("figures", "both", "figures.episode=6")
    env = env_of("scene=frontal", "sim=fast")
    env.reset(seeds=np.array([6]))
    start = env.state.arrays
    table = pd.read_csv("both/pure_pursuit/seed_0/episodes.csv").iloc[6]
    _, axes = drawn[-1].axes
    assert (table["outcome"], table["outcome/cause"]) == ("collision", "pedestrian")
    assert axes.get_title() == f"pure pursuit: collision at {table['steps'] / 10:.1f} s"
    path, person = (line.get_xydata() for line in axes.lines if len(line.get_xdata()) > 1)
    assert len(path) == table["steps"] + 1 and path[0] == approx(start["position"][0], abs=1e-3)
    assert person[0] == approx(start["crowd_positions"][0, 0], abs=1e-3)
    assert math.dist(path[-1], person[-1]) < 1 < math.dist(person[0], person[-1])
    assert [text.get_text() for text in axes.texts].count("0") == 2


@pytest.mark.slow
@pytest.mark.parametrize("scene", ["clutter", "urban"])
def test_no_label_of_a_time_covers_another_or_a_path_or_leaves_its_panel(cli, drawn, scene):
    few = [f"scene={scene}", "sim=fast", "eval.episodes=4", "workers=1"]
    cli("compare", "orca", "pure_pursuit", "dwa", *few, "out=all")
    for episode, width in product(range(4), (2, 3.5, 7)):
        cli("figures", "all", f"figures.episode={episode}", f"figures.width={width}")
        with print_style():
            drawn[-1].draw_without_rendering()
            for axes in drawn[-1].axes:
                boxes = [text.get_window_extent() for text in axes.texts]
                assert boxes and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
                assert all(axes.bbox.count_contains(box.corners()) == 4 for box in boxes)
                paths = [line.get_xydata() for line in axes.lines if line.get_markevery() == [-1]]
                points = axes.transData.transform(np.concatenate(paths))
                assert not any(box.padded(-1).count_contains(points) for box in boxes)


@pytest.mark.slow
@needs_latex
def test_methods_by_conditions_have_the_best_in_bold_and_fit_a_column(cli):
    few = ["scene=frontal,doorway", "sim=fast", "eval.episodes=12", "workers=1"]
    cli("compare", "orca", "pure_pursuit", *few, "out=both")
    cli("figures", "both", "figures.metrics=[success_rate,collision_rate]")
    rates = {name: v["metrics"] for name, v in by_name("both").items()}
    lines = Path("both/figures/conditions.md").read_text().splitlines()
    grid = [line.strip("| ").split(" | ") for line in lines if line.startswith("|")]
    for metric, arrow, (heading, _, *methods) in [
        ("success_rate", "↑", grid[:4]),
        ("collision_rate", "↓", grid[4:]),
    ]:
        assert heading[0].endswith(arrow) and heading[1:] == ["scene=frontal", "scene=doorway"]
        for (_, *cells), name, stars in zip(
            methods, ("orca", "pure_pursuit"), ("**", ""), strict=True
        ):
            means = [100 * rates[f"{name},{scene}"][metric]["mean"] for scene in heading[1:]]
            assert cells == [f"{stars}{mean:.1f}{stars}" for mean in means]
    inputs = "".join(
        rf"\input{{both/figures/{n}.tex}}\par" for n in ("table", "effects", "conditions")
    )
    preamble = r"\documentclass{article}\usepackage{booktabs}\textwidth=3.5in\parindent=0pt"
    write("paper.tex", rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    assert "Overfull \\hbox" not in output(
        "pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"
    )


def test_neighbouring_lines_differ_in_grey():
    styles = [line_style(index) for index in range(6)]
    greys = [np.dot(to_rgb(style["color"]), (0.299, 0.587, 0.114)) for style in styles]
    assert len({style["linestyle"] for style in styles}) == 6 and abs(np.diff(greys)).min() > 0.1
