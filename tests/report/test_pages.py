import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browsers import needs_chromium, opened
from helpers import KART, QUICK_LEARNING, TINY, read, rows, start, wait_for
from pytest import approx

pytestmark = [needs_chromium, pytest.mark.slow]


def plotted(page, title):
    return page.evaluate(
        """title => [...document.querySelectorAll('.js-plotly-plot')]
            .find(plot => plot.layout.title?.text === title).data.filter(trace => trace.name)""",
        title,
    )


@pytest.mark.parametrize("task", [["scene=urban"], ["task=pendulum"]])
def test_a_runs_page_shows_its_curves_and_the_slider_moves_the_robot(cli, task):
    cli("train", *TINY, *task, "steps=6000", "learner.rollout=32", "out=run")
    with opened("run") as page:
        assert page.locator(".answer").inner_text().startswith("Success: 0.0% of 4 test episodes")
        logged = [row["episode/return"] for row in rows("run") if "episode/return" in row]
        assert plotted(page, "episode/return")[0]["y"] == approx(logged, rel=1e-4)
        at_the_end = page.locator(".robot").get_attribute("transform")
        page.locator("input[type=range]").fill("0")
        assert page.locator(".robot").get_attribute("transform") != at_the_end
        assert page.locator("output").inner_text().startswith("step 0, 0.0")
        page.get_by_text("Play", exact=True).click()
        page.wait_for_function("document.querySelector('input[type=range]').value > 0")


def test_a_sweeps_page_keeps_names_as_text(cli):
    name = "<b>x<img src=y onerror=z>&amp;"
    cli("train", *KART, f"out=runs/{name}")
    cli("train", *KART, "gamma=0.9", "zero=pad", "task.pad=4", "out=runs/plain")
    cli("report", "runs")
    with opened("runs") as page:
        assert page.locator(".legend label").all_inner_texts() == [" plain", f" {name}"]
        assert page.locator("main img").count() == 0
        assert name in page.locator(".comparison").text_content()
        page.locator(".legend input").first.uncheck()
        assert [line.get("visible", True) for line in plotted(page, "outcome/success")] == [
            False,
            True,
        ]


def test_an_audits_page_sets_the_exploit_beside_the_honest_episode(cli):
    cli("audit", "task=kart", *QUICK_LEARNING, "out=audit", status=1)
    with opened("audit") as page:
        robots = page.locator(".robot")
        page.get_by_label("time").fill("0")
        at_the_start = {robot.get_attribute("transform") for robot in robots.all()}
        page.get_by_label("time").fill("2")
        moved = {robot.get_attribute("transform") for robot in robots.all()}
        assert robots.count() == 2 and len(at_the_start) == 1 and not moved & at_the_start
        chosen = page.locator("select option:checked").all_inner_texts()
        assert chosen == ["solve: success after 9 steps", "exploit: timeout after 40 steps"]
        program, *words = shlex.split(page.locator(".finding.loophole code").first.inner_text())
    cli(*words, "out=fixed")
    assert program == "navsim" and read("fixed/result.json")["eval"]["success_rate"] == 1


def test_an_audits_sliders_rank_the_behaviours_as_another_audit_would(cli):
    words = ["audit", "audit.search=false", "audit.starts=4", "zero=[collision,velocity]"]
    cli(*words, "rewards.arrived_reward=4000", "out=first")
    with opened("first") as page:
        ranking = page.locator(".ranking table")

        def shown():
            lines = [row.split("\t") for row in ranking.locator("tr").all_inner_texts()[1:]]
            return [
                (name, approx(float(pay.replace(",", "")), rel=1e-4)) for name, pay, *_ in lines
            ]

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
        _, verb, *copied = shlex.split(page.locator(".weights code").inner_text())
        cli("audit", *copied, *words[1:3], "out=second", status=1)
        assert verb == "train" and shown() == returns("second") != returns("first")
        page.get_by_label("weight of collision").fill("")
        assert "collision_penalty" not in page.locator(".weights code").inner_text()
        page.get_by_role("button", name="Reset").click()
        assert (
            shown() == returns("first")
            and page.locator(".leader b").inner_text().strip() == "clear."
        )


def test_every_failure_is_one_click_from_its_replay(cli):
    straight_on = ["learner.initial_action=[1,0]", "task.max_steps=40"]  # so some crash in time
    cli("train", *TINY, *straight_on, "eval.episodes=24", "out=run")
    table = pd.read_csv("run/episodes.csv")
    failed = table[table["outcome"] != "success"]
    assert failed["outcome"].value_counts().max() > 2 and failed["outcome"].nunique() > 1
    with opened("run") as page:
        assert page.locator(".failures button").count() == len(failed)
        for _, row in failed.iterrows():
            page.get_by_label(f"Replay episode {row['seed']}: {row['outcome']}").click()
            assert page.locator("output").inner_text().startswith(f"step {row['steps']},")
            total = page.locator(".rewards td").last.inner_text().replace(",", "")
            assert float(total) == approx(row["return"], rel=1e-3, abs=0.05)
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
        x, y, value = map(float, re.findall(r"-?\d+\.?\d*", page.locator(".value").inner_text()))
        assert value == approx(10 * (1 - np.tanh(abs(complex(x, y) - goal) / 5)), rel=2e-3)
        page.get_by_label("term", exact=True).select_option("smooth")
        assert "no picture" in page.locator(".ramp").inner_text()


@pytest.mark.parametrize("more", [[], ["seeds=1"]], ids=["run", "sweep"])
def test_an_open_page_follows_a_training_and_keeps_the_readers_place(more):
    words = [*TINY, "steps=100000000", "num_envs=64", "workers=1", "out=run", *more]
    process = start("train", *words)
    try:
        wait_for(Path("run/report.html").is_file)
        with opened("run") as page:
            page.wait_for_function(
                "document.querySelector('.all-terms .js-plotly-plot')", timeout=90_000
            )
            page.get_by_label("arrival", exact=True).uncheck()
            page.evaluate("scrollTo(0, 400)")
            latest = "document.querySelector('.all-terms .js-plotly-plot').data.at(-1).x.at(-1)"
            page.wait_for_function(f"{latest} > {page.evaluate(latest)}", timeout=90_000)
            assert page.evaluate("scrollY") == approx(400, abs=30)
            assert not page.get_by_label("arrival", exact=True).is_checked()
            process.terminate()
            page.get_by_text("to resume it").wait_for(timeout=60_000)
    finally:
        process.terminate()
        process.communicate()
