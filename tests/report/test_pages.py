import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsers import needs_chromium, number_in, opened, plotted, settled
from helpers import KART, QUICK_LEARNING, TINY, finish, read, rows, start, write
from pytest import approx

pytestmark = [needs_chromium, pytest.mark.slow]


@pytest.mark.parametrize("task", [["scene=urban"], ["task=pendulum"]])
def test_a_runs_page_shows_its_curves_and_the_slider_moves_the_robot(cli, task):
    cli("train", *TINY, *task, "steps=6000", "learner.rollout=32", "out=run")
    with opened("run") as page:
        assert page.locator(".answer").inner_text().startswith("Success: 0.0% of 4 test episodes")
        page.get_by_text("Episodes (each return").click()
        page.wait_for_function("document.querySelector('details[open] .js-plotly-plot')")
        logged = [row["episode/return"] for row in rows("run") if "episode/return" in row]
        assert plotted(page)["episode/return"][0]["y"] == approx(logged, rel=1e-4)
        robot = page.locator(".player .robot")
        at_the_end = robot.get_attribute("transform")
        page.locator("input[type=range]").fill("0")
        assert robot.get_attribute("transform") != at_the_end
        assert page.locator("output").inner_text().startswith("step 0, 0.0")
        page.get_by_text("Play", exact=True).click()
        page.wait_for_function("document.querySelector('input[type=range]').value > 0")


def test_a_sweeps_page_keeps_names_as_text(cli):
    name = "<b>x<img src=y onerror=z>&amp;"
    cli("train", *KART, f"out=runs/{name}")
    cli("train", *KART, "gamma=0.9", "zero=pad", "task.pad=4", "out=runs/plain")
    cli("report", "runs")
    with opened("runs") as page:
        assert page.locator(".legend label").all_inner_texts() == ["plain", name]
        assert page.locator("main img").count() == 0
        assert name in page.locator(".dots").text_content()
        page.locator(".legend input").first.uncheck()
        assert [line["visible"] for line in plotted(page)["reward/pad"]] == [False, True]


def test_an_audits_page_sets_the_exploit_beside_the_honest_episode(cli):
    cli("audit", "task=kart", *QUICK_LEARNING, "out=audit", status=1)
    with opened("audit") as page:
        robots = page.locator(".player .robot")
        page.get_by_label("time").fill("0")
        at_the_start = {robot.get_attribute("transform") for robot in robots.all()}
        page.get_by_label("time").fill("2")
        moved = {robot.get_attribute("transform") for robot in robots.all()}
        assert robots.count() == 2 and len(at_the_start) == 1 and not moved & at_the_start
        assert [
            text.split(": ")[1]
            for text in page.locator(".player .view figcaption").all_inner_texts()
        ] == [
            "success after 9 steps",
            "timeout after 40 steps",
        ]
        assert "But exploit goes on getting" in page.locator(".answer").inner_text()
        program, *words = shlex.split(page.locator("#fixes code").first.text_content())
    cli(*words, "out=fixed")
    assert program == "navsim" and read("fixed/result.json")["eval"]["success_rate"] == 1


def test_an_audits_sliders_rank_the_behaviours_as_another_audit_would(cli):
    words = ["audit", "audit.search=false", "audit.starts=4", "zero=[collision,velocity]"]
    cli(*words, "rewards.arrived_reward=4000", "out=first")
    with opened("first") as page:
        ranking = page.locator(".ranking table")

        def shown():
            lines = [row.split("\t") for row in ranking.locator("tr").all_inner_texts()[1:]]
            return [(name, approx(number_in(pay), rel=1e-3)) for name, pay, *_ in lines]

        def returns(folder):
            behaviours = read(f"{folder}/audit.json")["behaviours"]
            return [(name, b["discounted_return"]) for name, b in behaviours.items()]

        assert shown() == returns("first")
        assert "found under the original weights" in page.locator(".weights").inner_text()
        verdicts = []
        for weight in ("2100", "500"):
            page.get_by_label("weight of arrival").fill(weight)
            verdicts.append(page.locator(".leader b").inner_text().strip())
        assert verdicts == ["fragile.", "loophole."]
        page.get_by_label("weight of collision").fill("-350")
        _, verb, *copied = shlex.split(page.locator(".weights code").text_content())
        cli("audit", *copied, *words[1:3], "out=second", status=1)
        assert verb == "train" and shown() == returns("second") != returns("first")
        page.get_by_label("weight of collision").fill("")
        assert "collision_penalty" not in page.locator(".weights code").inner_text()
        for box in page.locator(".sliders input[type=number]").all():
            box.fill("0")
        assert page.locator(".leader").inner_text().startswith("unknown. Nothing favours")
        page.get_by_role("button", name="Reset").click()
        assert (
            shown() == returns("first")
            and page.locator(".leader b").inner_text().strip() == "clear."
        )


def test_an_audits_fix_is_within_the_sliders_reach_and_runs_from_any_folder():
    write("conf/experiment/mine.yaml", "# @package _global_\ngamma: 0.95\n")
    words = ["--config-dir", "conf", "experiment=mine", "task=kart", *QUICK_LEARNING, "out=audit"]
    finish(start("audit", *words), 1)
    fixes = [fix for finding in read("audit/audit.json")["findings"] for fix in finding["mends"]]
    moved = next(fix for fix in fixes if fix["kind"] == "weight")
    term, weight = re.search(r"(\w+) to (\S+)$", moved["summary"]).groups()
    with opened("audit") as page:
        slider = page.get_by_label(term, exact=True)
        assert (
            float(slider.get_attribute("min"))
            <= float(weight)
            <= float(slider.get_attribute("max"))
        )
        command = page.locator("#fixes code").first.text_content()
    Path("elsewhere").mkdir()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        f"{command} out=fixed", shell=True, cwd="elsewhere", env=os.environ | {"PATH": path}
    )
    assert read("fixed/result.json")["eval"]["success_rate"] == 1


def test_a_recordings_page_keeps_its_labels_and_gives_no_total_of_nothing(cli):
    rows = [f"{label},{k / 10},{k / 20},0,0" for label in ("hall", "<b>") for k in range(9)]
    write("drive.csv", "\n".join(["episode,time,x,y,yaw", *rows]))
    assert "episode hall" in cli("score", "drive.csv", "out=scored").out
    assert [e["label"] for e in read("scored/score.json")["episodes"]] == ["hall", "<b>"]
    with opened("scored") as page:
        options = page.get_by_label("episode", exact=True).locator("option").all_inner_texts()
        assert sorted(text.split(":")[0] for text in options) == ["episode <b>", "episode hall"]
        assert "total" not in page.locator("main").inner_text()
        assert "`" not in page.locator("main").inner_text()


def test_every_failure_is_one_click_from_its_replay(cli):
    straight_on = ["learner.initial_action=[1,0]", "task.max_steps=40"]  # so some crash in time
    cli("train", *TINY, *straight_on, "eval.episodes=24", "out=run")
    table = pd.read_csv("run/episodes.csv")
    failed = table[table["outcome"] != "success"]
    assert failed["outcome"].value_counts().max() > 2 and failed["outcome"].nunique() > 1
    with opened("run") as page:
        for more in page.locator(".more").all()[::-1]:
            more.click()
        endings = failed["outcome"] + (" (" + failed["outcome/cause"] + ")").fillna("")
        headings = [f"{ending}: {count}" for ending, count in endings.value_counts().items()]
        assert sorted(page.locator("#failures h3").all_inner_texts()) == sorted(headings)
        assert (failed["collision_obstacle"] == (endings == "collision (obstacle)")).all()

        def assert_plays(row):
            settled(page)
            assert page.locator("output").inner_text().startswith(f"step {row['steps']},")
            *_, total, discounted = page.locator(".rewards td").all_inner_texts()
            returns = [row["return"], row["discounted_return"]]
            assert [number_in(total), number_in(discounted)] == approx(returns, rel=1e-3, abs=0.05)
            assert page.locator(".player .mark").count() == (row["outcome"] == "collision")

        for _, row in failed.iterrows():
            page.get_by_label(f"Replay episode {row['seed']}: {row['outcome']}").click()
            assert_plays(row)
        page.get_by_role("button", name="Next failure").click()
        assert_plays(failed.iloc[0])
        page.locator(".episodes tbody tr").nth(17).click()
        assert_plays(table.iloc[17])
        page.locator(".episodes").get_by_role("button", name="velocity").click()
        order = page.locator(".episodes td:first-child").all_inner_texts()
        assert list(map(int, order)) == table.sort_values("reward/velocity")["seed"].tolist()


def test_the_map_is_read_by_keyboard_and_says_what_has_no_picture(cli):
    cli("train", *TINY, "+rewards.terms.smooth={type:action_rate,weight:-1}", "out=run")
    with np.load("run/trajectories.npz") as saved:
        place, yaw, goal = (saved[f"0/state/{name}"][0] for name in ("position", "yaw", "goal"))
    goal = complex(*place) + np.exp(1j * yaw) * complex(*goal)
    with opened("run") as page:
        page.get_by_label("term", exact=True).select_option("tracking_coarse")
        page.locator(".map svg").first.focus()
        for key in ("ArrowUp", "ArrowUp", "ArrowLeft"):
            page.keyboard.press(key)
        x, y, value = map(
            float, re.findall(r"-?\d+\.?\d*", page.locator(".value").first.inner_text())
        )
        assert value == approx(10 * (1 - np.tanh(abs(complex(x, y) - goal) / 5)), rel=2e-3)
        page.get_by_label("term", exact=True).select_option("smooth")
        assert "no picture" in page.locator(".ramp").first.text_content()
