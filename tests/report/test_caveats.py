"""What is partial, resumed, edited or misplaced is said, by each command that touches it."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import BRIEF, KART, SHORT_TRACK, TINY, by_name, read, rows, term_plugin, write
from navigation_fixtures import room_map

from navsim.reports.bands import bands
from navsim.runs import train
from navsim.runs.trends import is_success_rising

SWEEP = ["train", "-m", *KART, "gamma=0.9,0.8", "seeds=2", "workers=1", "out=sweep"]


def page(folder):
    return Path(folder, "report.html").read_text("utf-8")


def said(outcome):
    return " ".join((outcome.out + outcome.err).split())


@pytest.mark.slow
def test_too_few_seeds_is_not_no_difference(cli):
    words = ["ablate", *SHORT_TRACK, "rewards.pad_reward=3", "audit.enabled=false", "out=sweep"]
    first = cli(*words, "seeds=3")
    change = by_name("sweep")["no_pad"]["difference"]
    assert change["low"] < change["mean"] == change["high"] == 1
    assert re.search(r"no_pad +\+100 pts\?", first.out)
    assert "too few seeds. It takes 5 seeds to tell: add seeds=5." in said(first)
    assert "Without pad the robot succeeds 100 points more often" in said(cli(*words, "seeds=5"))


# Of the jobs with gamma 0.8, seeds 0 to 2 head for the finish ever more often, and the rest never.
FICKLE = """
from dataclasses import dataclass
import numpy as np, torch
from navsim import Learner, TorchPolicy, Trainer, register_learner

class Drive(Trainer):
    def __init__(self, env, seed):
        self.env, self.move, self.updates = env, 1 if env.gamma == 0.9 or seed < 3 else -1, 0
    def update(self):
        self.updates += 1
        forward = np.arange(100) < (5 * self.updates if self.env.gamma == 0.8 else 100)
        for _ in range(10):
            self.env.step(np.where(forward, self.move, -1)[:, None])
        return {}
    def policy_state(self): return {"move": self.move}
    def state_dict(self): return {}
    def load_state_dict(self, state): pass

@register_learner("fickle")
class Fickle(Learner):
    defaults = {"num_envs": 100, "steps": 20_000}
    def trainer(self, env, setup): return Drive(env, setup.seed)
    @classmethod
    def load_policy(cls, state, observed, actions):
        layer = torch.nn.Linear(2, 1).requires_grad_(False)
        layer.weight[:], layer.bias[:] = 0, state["move"]
        return TorchPolicy(layer)
"""


@pytest.mark.slow
def test_split_seeds_and_rising_curves_are_named(cli):
    own = [f"plugins=[{write('fickle.py', FICKLE)}]", "task=kart", "learner=fickle", *BRIEF]
    answer = said(
        cli("train", "-m", *own, "task.max_steps=10", "gamma=0.9,0.8", "seeds=5", "workers=1")
    )
    assert "gamma=0.8: the seeds split. 3 succeeded and 2 failed" in answer
    assert (
        "still rising at the end: gamma=0.8. Try" in answer and "gamma=0.9: the seeds" not in answer
    )


@pytest.mark.slow
def test_a_short_training_is_still_rising(cli):
    assert "Still rising at the end" in said(cli("train", *TINY[:2], "steps=150000", "out=run"))
    assert "Still rising at the end" in page("run")


def test_a_curve_that_ends_with_a_leap_is_rising():
    heights = [0.21, 0.25, 0.26, 0.31, 0.31, 0.41, 0.52, 0.54, 0.54, 0.84]
    assert is_success_rising([{"outcome/success": height} for height in heights])


@pytest.mark.parametrize(("end", "is_rising"), [(1, True), (10, False)])
def test_a_curve_that_has_levelled_off_is_not(end, is_rising):
    heights = np.tanh(np.linspace(0, end, 60)) + np.random.default_rng(0).normal(0, 0.02, 60)
    assert is_success_rising([{"outcome/success": h} for h in heights]) == is_rising


@pytest.mark.slow
def test_an_unfinished_run_and_then_a_resumed_one(cli, monkeypatch):
    def stop(_, row):
        if row["env_steps"] > 512:
            raise KeyboardInterrupt

    words = ["train", *TINY, "out=run"]
    with monkeypatch.context() as patch:
        patch.setattr(train.RunFolder, "append_row", stop)
        cli(*words, status=130)
    note = "unfinished: 512 of 2,000 steps"
    assert note in said(cli("eval", "run", "out=evaluated")) and note in page("evaluated")
    assert note in said(cli("export", "run"))
    assert note in said(cli("train", *TINY, "init=run", "out=warm")) and note in page("warm")
    assert "resumed" in said(cli(*words)) and "stopped and resumed" in page("run")
    assert "resumed" in said(cli("figures", "run"))
    assert "resumed" in Path("run/figures/table.tex").read_text()


@pytest.mark.slow
def test_the_quick_audits_warning_is_on_the_page(cli):
    assert "is fragile" in said(cli("train", *TINY[:4], "eval.episodes=2", "out=run"))
    assert "is fragile" in page("run")


@pytest.mark.slow
def test_an_edited_map_and_plugin_are_named(cli):
    scene = room_map("maps")
    plugin = term_plugin("mine.py", "mine", "t.success")
    cli("train", *TINY, *plugin, "scene=map", f"scene.path={scene}", "out=run")
    for path in (scene, Path("run/plugins/mine.py")):
        path.write_text(path.read_text() + "\n# edited\n")
    for command in ("eval", "report", "export", "figures"):
        text = said(cli(command, "run", *["--trust"] * (command == "eval")))
        assert f"{scene.name} is not what the run was trained with" in text
        assert "plugin mine.py was edited" in text


@pytest.mark.slow
@pytest.mark.parametrize("command", ["report", "eval", "figures"])
def test_missing_and_misplaced_jobs_are_left_out_by_name(cli, command):
    cli(*SWEEP)
    shutil.copytree("sweep/gamma=0.9/seed_0", "sweep/gamma=0.8/seed_0", dirs_exist_ok=True)
    Path("sweep/gamma=0.8/seed_1/result.json").unlink()
    status = int(command != "figures")
    text = said(cli(command, "sweep", "out=again", status=status))
    assert "2 of the jobs failed or did not finish, in gamma=0.8" in text
    if status:
        assert "holds gamma=0.9, seed 0" in read("again/summary.json")["failed"][0]["error"]
        assert sum(len(variant["runs"]) for variant in by_name("again").values()) == 2


def test_a_missing_replay_costs_only_itself(cli):
    cli(*SWEEP)
    Path("sweep/gamma=0.8/seed_0/trajectories.npz").unlink()
    assert "gamma=0.8 seed 0: trajectories.npz is missing" in said(cli("report", "sweep"))


def test_sweeps_of_one_variant_are_named_by_their_folders(cli):
    for name, gamma in (("far", 0.9), ("near", 0.8)):
        cli("train", *KART, f"gamma={gamma}", "seeds=2", "workers=1", f"out=both/{name}")
    cli("report", "both")
    assert list(by_name("both")) == ["far", "near"]


def test_a_band_keeps_to_what_is_possible():
    seeds = [[{"env_steps": 1, "outcome/success": s, "episode/length": 99 * s + 1}] for s in (0, 1)]
    success, length = map(bands(seeds).get, ("outcome/success", "episode/length"))
    assert (success.low, success.high) == (0, 1) and length.low >= 0


def test_a_band_has_every_step_at_which_any_seed_was_validated():
    measured = [{10: 0.2, 30: 0.6, 50: 1.0}, {20: 0.0, 40: 0.4, 50: 0.8}]
    key = "validation/success_rate"
    band = bands([[{"env_steps": s, key: v} for s, v in seed.items()] for seed in measured])[key]
    assert band.env_steps.tolist() == [20, 30, 40, 50]
    assert band.mean.tolist() == pytest.approx([0.2, 0.4, 0.6, 0.9])
    assert band.measured.T.tolist() == [[s, v] for seed in measured for s, v in seed.items()]


def test_a_short_training_has_enough_validations_for_a_curve(cli):
    cli("train", *TINY, "steps=20000", "out=run")
    assert sum("validation/success_rate" in row for row in rows("run")) >= 5


def test_tables_with_long_names_fit_100_columns(cli):
    name = "a_term_whose_author_spared_no_words_in_naming_it"
    term = f"+rewards.terms.{name}={{type:alive,weight:1}}"
    outcome = cli("train", "-m", *KART, term, f"rewards.terms.{name}.weight=1,2,3,4,5", "workers=1")
    lines = [line for line in (outcome.out + outcome.err).splitlines() if line.startswith(" ")]
    assert len(lines) > 12 and max(map(len, lines)) <= 100


def test_more_steps_are_advised_only_if_success_is_rising():
    rising = np.linspace(0.1, 0.9, 50)
    stuck = [{"outcome/success": 0.6, "episode/return": 100 * height} for height in rising]
    assert not is_success_rising(stuck)
    rows = [{"outcome/success": height} for height in rising]
    for validated, is_advised in (((0.5, 0.9), True), ((0.9, 0.8), False)):
        points = [{"validation/success_rate": rate} for rate in validated]
        assert is_success_rising([*rows, *points]) == is_advised
