"""The map of a reward, unfinished work, and the list of what was saved."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import KART, TINY, compose, read, transition, write
from pytest import approx

import navsim
from navsim.common.files import claim
from navsim.runs.reward_map import HEADINGS, RewardMap

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")


@pytest.mark.parametrize(
    ("robot", "view"), [("coco_wheeled", "scene"), ("coco_steered", "close_up")]
)
def test_the_map_has_the_reward_managers_values(robot, view):
    words = [*TINY, f"robot={robot}", "+rewards.terms.gain={type:progress,weight:7}"]
    navsim.train([*words, "out=run"])
    picture, cfg = RewardMap.load(Path("run")), compose(*words)
    grid = getattr(picture, view)
    goal = cfg.task.layout(navsim.Setup("fast", 1, "test"), picture.seed).goal
    manager, rng = navsim.RewardManager(cfg.reward), np.random.default_rng(0)
    cells = np.argwhere(grid.endings <= 0)  # where nothing is hit
    arrivals = np.argwhere(grid.endings == 0)[:5]
    for speed, heading, row, column in [*rng.choice(cells, 60), *arrivals]:
        low, high = grid.bounds.reshape(2, 2)
        way = goal - (low + (high - low) * (np.array([column, row]) + 0.5) / 48)
        yaw = np.arctan2(*way[::-1]) if HEADINGS[heading] is None else HEADINGS[heading]
        velocity, distance = (
            picture.speeds[speed] * np.array([np.cos(yaw), np.sin(yaw)]),
            np.hypot(*way),
        )
        before = {"goal_distance": [np.hypot(*(way + 0.1 * velocity))]}
        after = {"goal_distance": [distance], "velocity": [velocity.tolist()]}
        after["target_velocity"] = [(way / distance).tolist()]
        step = transition(
            before, after, outcome={"success": [bool(distance <= 1)], "collision": [False]}
        )
        expected = manager(step).weighted_table[:, 0].tolist()
        assert grid.values[:, speed, heading, row, column] == approx(expected, rel=1e-3, abs=2e-3)
    assert len(arrivals) == 5 and (picture.scene.endings == 1).any()
    low, high = picture.close_up.bounds.reshape(2, 2)
    assert (low + 1.5 < goal).all() and (goal < high - 1.5).all() and max(high - low) / 48 < 0.15


def test_potential_shaping_is_mapped_as_its_gain_over_standing_still():
    gated = '+rewards.terms.idling={type:potential,weight:7,when:"speed < 0.1"}'  # a loophole
    navsim.train([*TINY, "+rewards.terms.phi={type:potential,weight:7}", gated, "out=run"])
    picture = RewardMap.load(Path("run"))
    grid, term = picture.scene, picture.terms.index("phi")
    is_open = (grid.endings[:, 0] < 0).all(axis=0)
    at_rest, *_, at_full_speed = picture.shown_values(grid)[term, :, 0]
    assert picture.shaping == ["phi"] and grid.values[term, 0, 0][is_open].max() > 0.5
    assert not at_rest.any() and at_full_speed[is_open] == approx(7 * 0.1, abs=1e-3)


@pytest.mark.slow
def test_on_a_route_the_map_points_along_it():
    navsim.train([*TINY, "scene=urban", "out=run"])
    picture = RewardMap.load(Path("run"))
    grid = picture.scene
    layout = compose("scene=urban").task.layout(navsim.Setup("fast", 1, "test"), picture.seed)
    low, high = grid.bounds.reshape(2, 2)
    values = grid.values[picture.terms.index("velocity"), -1, 1:]
    # Within 22.5 degrees, 1 - 2 sin(11.25) = 0.61. Between two legs, each heading has its own.
    assert (values.max(axis=0)[grid.endings[-1].max(axis=0) < 0] > 6).mean() > 0.99
    column, row = ((layout.start[:2] - low) / (high - low) * 48).astype(int)
    first = next(p for p in layout.route - layout.start[:2] if np.hypot(*p) > 1)
    assert np.cos(HEADINGS[1 + values[:, row, column].argmax()] - np.arctan2(*first[::-1])) > 0.5


def test_figures_print_the_map_of_an_audit(cli, refused):
    cli("audit", "audit.search=false", "audit.starts=2", "out=audit")
    cli("figures", "audit", "figures.speed=0", "figures.heading=90")
    assert read("audit/figures/figures.json")["files"] == ["map.pdf", "map_near_goal.pdf"]
    assert "made at 0, 0.5, 1" in refused("figures", "audit", "figures.speed=3")


@pytest.mark.slow
def test_a_page_with_200_failures_stays_small():
    words = [*TINY, "scene=urban", "task.max_steps=300", "eval.episodes=200", "out=run"]
    assert navsim.train([*words, "learner.initial_action=[0,0]"])["eval"]["success_rate"] == 0
    page = Path("run/report.html").read_text("utf-8")
    assert (
        len(page) < 10e6 and page.count('"episode":"episode ') - page.count('"kind":"map"') == 200
    )


@pytest.mark.parametrize("more", [[], ["seeds=2", "workers=1"]], ids=["run", "sweep"])
def test_unfinished_work_has_its_curves_so_far(cli, more):
    said = cli("train", *TINY, "steps=6000", *more, "out=work").out
    assert said.index("work/report.html (it follows") < said.index("training ")
    for path in [*Path("work").rglob("result.json"), *Path("work").glob("summary.json")]:
        path.unlink()
    assert "This is unfinished" in cli("report", "work").out
    page = Path("work/report.html").read_text("utf-8")
    assert '"title":"reward/velocity"' in page and '"is_running":false' in page
    with claim(Path("work")):  # as a training does
        cli("report", "work")
    assert '"is_running":true' in Path("work/report.html").read_text("utf-8")
    assert "unfinished" in cli("figures", "work").err
    assert read("work/figures/figures.json")["files"] == ["curves.pdf"]


def test_an_audit_says_why_a_rival_pays_only_if_that_is_the_cause(cli):
    quick = ["audit", "audit.search=false", "audit.starts=4"]
    cli(*quick, "rewards.arrived_reward=200", "out=parks", status=1)
    assert "mostly from tracking_fine and" in Path("parks/report.html").read_text("utf-8")
    late = "+rewards.terms.time={type:alive,weight:-0.01}"
    cli(*quick, "rewards=sparse", late, "rewards.collision_penalty=5000", "out=crashes", status=1)
    assert "Why:" not in Path("crashes/report.html").read_text("utf-8")


def test_an_interrupt_after_a_sweeps_summary_leaves_its_page(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("navsim.api.sweep.publish_summary", interrupt)
    with pytest.raises(KeyboardInterrupt):
        navsim.sweep([*KART, "seeds=2", "workers=1", "out=work"])
    assert "This is unfinished" not in Path("work/report.html").read_text("utf-8")


def test_runs_lists_each_kind_of_work(cli):
    navsim.train([*KART, "gamma=0.9", "out=work/a"])
    cli("train", "-m", *KART, "gamma=0.8,0.9", "workers=1", "out=work/deep/b")
    cli("audit", "task=kart", "audit.search=false", "out=work/c", status=1)
    navsim.train([*KART, "out=work/d"]), write("work/d/result.json", "{")
    with claim(Path("work/c")):
        found = {Path(own["folder"]).name: own for own in navsim.list_runs("work")}
    states = {name: (own["kind"], own["state"]) for name, own in found.items()}
    assert states == {
        "a": ("run", "finished"),
        "b": ("sweep", "finished"),
        "c": ("audit", "running"),
        "d": ("run", "damaged"),
    }
    assert found["a"]["settings"].endswith("gamma=0.9") and found["c"]["result"] == "loophole"
    assert (
        found["a"]["result"] == f"{read('work/a/result.json')['eval']['success_rate']:.1%} success"
    )
    assert "loophole" in cli("runs").out


def test_runs_counts_the_jobs_of_a_sweep_that_planned_none(cli):
    """As under a sweeper plugin, which chooses them as it goes."""
    cli("train", *KART, "seeds=2", "workers=1", "out=work")
    write("work/sweep.json", json.dumps(read("work/sweep.json") | {"jobs": []}))
    next(Path("work").glob("*/seed_1/result.json")).unlink()
    (found,) = navsim.list_runs("work")
    assert (found["state"], found["result"]) == ("unfinished", "1 of 2 jobs")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["report", "export"])
def test_out_is_read_as_train_reads_it(cli, command):
    cli("train", *TINY, "out='my run'")
    cli(command, "my run", "out='my copy'"), cli(command, "my run", "out=null")
    assert {path.name for path in Path().iterdir()} == {"my run", "my copy"}


def test_runs_lists_the_work_of_an_earlier_version():
    found = navsim.list_runs(Path(__file__).parents[1] / "release")
    assert {own["kind"] for own in found} == {"run", "sweep", "audit", "tune"}
    assert "damaged" not in {own["state"] for own in found}
