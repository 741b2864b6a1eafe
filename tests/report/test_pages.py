import shlex

import pytest
from browsers import needs_chromium, opened
from helpers import KART, QUICK_LEARNING, TINY, read, rows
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
        assert (
            page.locator(".finding.loophole code").first.inner_text()
            == "rewards.terms.pad.once=true"
        )


def test_an_audits_sliders_rank_the_behaviours_as_another_audit_would(cli):
    words = ["audit", "audit.search=false", "audit.starts=4", "zero=[collision,velocity]"]
    cli(*words, "rewards.arrived_reward=4000", "out=first")
    with opened("first") as page:
        ranking = page.locator("table").first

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
        page.get_by_label("arrival", exact=True).fill("500")
        page.get_by_label("weight of collision").fill("-350")
        assert (
            page.locator(".leader")
            .inner_text()
            .startswith("hover returns more than solving the task")
        )
        overrides = shlex.split(page.locator(".weights code").inner_text())
        assert overrides[:2] == ["rewards.arrived_reward=500", "rewards.collision_penalty=-350"]
        cli(*words, *overrides, "out=second", status=1)
        assert shown() == returns("second") != returns("first")
