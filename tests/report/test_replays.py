"""Replays show what happened, in each browser."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
from browsers import ENGINES, needs_chromium, number_in, opened, plotted, settled
from helpers import TINY
from pytest import approx

import navsim
from navsim.reports.pages import replays

pytestmark = [
    needs_chromium,
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning"),
]

STEPS = 1500


@pytest.fixture(scope="module")
def long_episodes(tmp_path_factory):
    """A robot that chatters at 5 Hz, and bumps into things without its episodes ending."""
    out = tmp_path_factory.mktemp("long") / "compared"
    steps = count()

    def chattering(observations):
        step = next(steps)
        speed = 1.0 if step % 100 < 80 else -1.0  # so that it backs away, and bumps again
        return np.tile([speed, 0.1 + 0.8 * (-1) ** step], (len(observations), 1))

    words = ["sim=fast", "task.on_collision=continue", f"task.max_steps={STEPS}", "workers=1"]
    navsim.compare({"chatter": chattering}, [*words, "eval.episodes=40", f"out={out}"])
    navsim.report(out / "chatter/seed_0")
    return out / "chatter/seed_0"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_long_replay_keeps_every_collision_and_the_range_of_each_trace(long_episodes, engine):
    table = pd.read_csv(long_episodes / "episodes.csv")
    with np.load(long_episodes / "trajectories.npz") as file:
        k = max(
            range(file["episodes"]), key=lambda k: np.count_nonzero(file[f"{k}/weighted"][:, 1])
        )
        saved = {key.partition("/")[2]: file[key] for key in file if key.startswith(f"{k}/")}
    collisions = np.flatnonzero(saved["weighted"][:, 1]) + 1
    assert len(saved["actions"]) == STEPS and len(collisions) > 1
    with opened(long_episodes, engine) as page:
        menu = page.get_by_label("episode", exact=True)
        menu.select_option(f"episode {saved['seed']}")
        settled(page)
        lines = {title: drawn[0]["y"] for title, drawn in plotted(page).items()}
        assert np.flatnonzero(lines["reward: collision"]).tolist() == collisions.tolist()
        assert lines["action: turn_rate"][1:] == approx(saved["actions"][:, 1], abs=1e-4)
        for name, unit in zip(saved["traces"], saved["trace_units"], strict=True):
            assert lines[f"{name} ({unit})"] == approx(saved[f"state/{name}"], rel=1e-4, abs=1e-6)
        trail = page.locator(".player .trail").get_attribute("d")[1:].split("L")
        assert np.loadtxt(trail) == approx(saved["state/position"], abs=2e-3)
        assert page.locator(".player .mark").count() == min(len(collisions), 20)

        last = table.iloc[-1]  # which is none of those that a page shows first
        menu.select_option(f"episode {last['seed']}")
        settled(page)
        drawn = plotted(page)["reward: collision"][0]["y"]
        assert np.count_nonzero(drawn) == last["reward_raw/collision"] > 0


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    out = tmp_path_factory.mktemp("pairs") / "compared"
    words = ["sim=fast", "scene=social", "eval.episodes=24", "workers=1", f"out={out}"]
    navsim.compare(["dwa", "orca"], words)
    return out


def episodes_of(comparison):
    return {n: pd.read_csv(comparison / n / "seed_0/episodes.csv") for n in ("dwa", "orca")}


@pytest.mark.parametrize("engine", ENGINES)
def test_each_episode_that_only_one_policy_solves_plays_for_both(comparison, engine):
    tables = episodes_of(comparison)
    dwa, orca = (table["outcome"] == "success" for table in tables.values())
    alone = [np.flatnonzero(dwa & ~orca).tolist(), np.flatnonzero(orca & ~dwa).tolist()]
    assert min(map(len, alone)) > 2
    with opened(comparison, engine) as page:
        assert page.locator("h1").inner_text() == "Comparison compared"
        assert page.locator("#where-each-wins td").all_inner_texts()[-2:] == [
            str(len(seeds)) for seeds in alone[::-1]
        ]
        for listed, seeds in zip(page.locator(".solved-alone").all(), alone, strict=True):
            assert listed.locator("button").all_inner_texts() == list(map(str, seeds))
            for seed in seeds:
                listed.get_by_label(f"Replay episode {seed}", exact=True).click()
                settled(page)
                rows = {name: table.iloc[seed] for name, table in tables.items()}
                assert page.locator(".player .view figcaption").all_inner_texts() == [
                    f"{name}, episode {seed}: {row['outcome']} after {row['steps']} steps"
                    for name, row in rows.items()
                ]
                totals = page.locator(".rewards tr:last-child td:nth-child(3)").all_inner_texts()
                returns = [row["return"] for row in rows.values()]
                assert list(map(number_in, totals)) == approx(returns, rel=1e-3, abs=0.05)
                page.get_by_label("time", exact=True).fill("0")
                first, second = page.locator(".player .robot").all()
                assert first.get_attribute("transform") == second.get_attribute("transform")
        page.get_by_role("button", name="Next difference").click()
        assert page.get_by_label("episode", exact=True).input_value() == f"episode {alone[0][0]}"
        settled(page)
        page.get_by_role("button", name="Play", exact=True).click()
        page.wait_for_function("document.querySelector('[aria-label=time]').value < 50")
        page.wait_for_function("document.querySelector('[aria-label=time]').value > 3")


def test_a_scene_has_a_legend_trails_and_a_zoom_that_follows_the_robot(comparison):
    with opened(comparison) as page:
        legend = page.locator(".player .scene-legend span").all_inner_texts()
        assert {"robot", "goal", "person", "wall", "contact"} <= set(legend)
        assert page.locator(".player .dotted-trail").first.get_attribute("d").count("M") > 10
        robot, scene = (page.locator(f".player .{name}").first for name in ("robot", "scene"))
        before = robot.bounding_box()
        page.get_by_label("zoom").select_option("4×")
        after, frame = robot.bounding_box(), scene.bounding_box()
        assert after["width"] == approx(4 * before["width"], rel=0.05)
        assert frame["x"] < after["x"] < frame["x"] + frame["width"]


def test_an_episode_that_does_not_fit_the_page_is_listed_and_not_swapped(comparison, monkeypatch):
    monkeypatch.setattr(replays, "BUDGET", 60_000)
    navsim.report(comparison, ["out=small"])
    dwa, orca = (table["outcome"] == "success" for table in episodes_of(comparison).values())
    with opened("small") as page:
        assert page.locator(".chips button").count() == (dwa != orca).sum()
        assert 0 < page.locator(".chips button:disabled").count() < (dwa != orca).sum()
        assert "no replay in this page" in page.locator(".differences").inner_text()


def test_variants_in_different_scenes_are_not_set_side_by_side(cli):
    cylinders = "scene.cylinders=[{x:5,y:5,radius:0.3}],[{x:5,y:5,radius:0.6}]"
    cli("train", "-m", *TINY, "scene=layout", cylinders, "workers=1", "out=sweep")
    with opened("sweep") as page:
        assert page.locator(".player .robot").count() == 1
        assert "none stands beside it" in page.locator(".differences").inner_text()
