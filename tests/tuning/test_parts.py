"""Requirements, spaces and the model, against values worked out by hand."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import compose
from pytest import approx

from navsim import Transition
from navsim.config.schema import TuneSettings
from navsim.storage.folder import RunFolder
from navsim.tuning.analysis import Effect, conflicts, effects
from navsim.tuning.defaults import default_space
from navsim.tuning.gaussian_process import GaussianProcess
from navsim.tuning.goal import Goal
from navsim.tuning.journal import Trial
from navsim.tuning.runs import Runs, episode_errors
from navsim.tuning.sampling import initial_design, propose
from navsim.tuning.screening import Screen
from navsim.tuning.space import Dimension, Space
from navsim.tuning.surrogate import Surrogate


def goal(require, **more):
    return Goal.of(TuneSettings(require, **more))


@pytest.mark.parametrize(
    ("text", "margins"),
    [
        ("a >= 0.5 and b <= 8", [0.25, -2]),
        ("0.5 < a < 2", [0.25, 1.25]),
        ("a > 1 or b / a > 12", [4 / 3]),
        ("not b > 4", [-6]),
        ("reward_raw/pad < 2 * a", [-1.5]),
    ],
)
def test_a_margin_is_positive_where_its_requirement_holds(text, margins):
    metrics, parts = {"a": 0.75, "b": 10, "reward_raw/pad": 3}, goal(text).requirements
    assert [each.margin(metrics) for each in parts] == approx(margins)
    assert [each.holds(metrics) for each in parts] == [margin > 0 for margin in margins]


@pytest.mark.parametrize(
    ("text", "error"), [("a >= 4", 3), ("2 * a <= 30", 6), ("a - b > 0", 5), ("c > 0", 0)]
)
def test_a_margins_standard_error_follows_from_those_of_its_metrics(text, error):
    (requirement,) = goal(text).requirements
    assert requirement.margin_error({"a": 10, "b": 2, "c": 1}, {"a": 3, "b": 4}) == error


def test_standard_errors_are_over_the_episodes_that_measured_a_metric(tmp_path):
    rows = ["outcome,steps,time,once", "success,10,1,7", "success,10,3,", *["timeout,30,,"] * 2]
    (tmp_path / "episodes.csv").write_text("\n".join(rows))
    rate = math.sqrt(1 / 3 * (1 / 4 + 1 / 2))  # the variance, over these 4 and over 2 others
    assert episode_errors(RunFolder(tmp_path), others=2) == approx(
        {"success_rate": rate, "timeout_rate": rate, "episode_length": 20 * rate, "time": 3**0.5}
    )


def test_a_mean_on_the_line_meets_it_and_a_hair_outside_does_not():
    assert goal("a >= 0.95").is_met({"a": 0.95}) and not goal("a >= 0.95").is_met({"a": 0.9499})


@pytest.mark.parametrize("text", ["time <= 3", "not time > 3"])
def test_what_was_not_measured_meets_nothing(text):
    (requirement,) = goal(text).requirements
    assert not requirement.holds({"a": 1}) and math.isnan(requirement.margin({"a": 1}))


def test_weights_are_searched_on_a_log_scale_and_keep_their_sign():
    penalty, margin = Dimension("t.weight", -1000, -10), Dimension("t.margin", 0.3, 1.3)
    assert [penalty.value_at(share) for share in (0, 0.5, 1)] == [-1000, -100, -10]
    assert [margin.value_at(share) for share in (0, 0.5, 1)] == [0.3, 0.8, 1.3]
    assert penalty.fraction_of(-100) == approx(0.5)


def test_overrides_make_the_reward_of_their_point():
    terms = {
        "velocity": {"weight": [1, 100]},
        "near": {"expr": "relu(m - clearance)", "m": [0.3, 1.2], "weight": [-300, -1]},
        "smooth": {"type": "action_rate", "weight": -0.5},
    }
    space = Space.of(compose(), terms)
    for shares in np.random.default_rng(0).random((3, 3)):
        point = space.point_at(shares)
        made = compose(*space.overrides_at(point)).reward
        assert made.to_dict() == space.reward_at(point).to_dict()
        assert made.entries["near"].parameters["params"] == {"m": point["near.params.m"]}


def test_the_default_space_holds_one_weight_and_adds_what_moves_a_metric_of_ones_own():
    own = compose("sim=fast", "+metrics.close={expr:'clearance < 0.5'}", "zero=velocity")
    space = default_space(own, ["close"], Screen(own, str))
    terms = ["collision", "tracking_coarse", "tracking_fine", "proximity"]
    assert [d.key for d in space.dimensions] == [
        *(f"{t}.weight" for t in terms),
        "proximity.margin",
    ]
    assert space.added == ["proximity"] and space.dimensions[0].high < 0


def test_the_term_for_the_least_clearance_charges_a_pass_for_its_depth_however_long():
    own = compose("sim=fast")
    space = default_space(own, ["min_clearance"], Screen(own, str))
    term = space.reward_at(space.point_at([0.5] * len(space.dimensions))).terms["closing_in"]
    gaps = torch.tensor([3, 1.5, 0.8, 0.4, 0.4, 0.4, 0.9, 2])
    t = Transition.from_outcomes({"clearance": gaps[:-1]}, {"clearance": gaps[1:]}, gaps[1:, None])
    assert term(t).tolist() == approx([0, 0.2, 0.4, 0, 0, 0, 0])


@pytest.mark.parametrize(("sim", "episodes"), [("fast", 120), ("pybullet", 30)])
def test_trials_play_more_episodes_than_the_confirmation_where_those_are_cheap(sim, episodes):
    words = [f"sim={sim}", "eval.episodes=30"]
    space = Space.of(compose(*words), {"velocity": {"weight": [1, 9]}})
    runs = Runs(space, Path("out"))
    for stage, wanted in {"search": episodes, "fresh": episodes, "confirm": 30}.items():
        job, *_ = runs.ids(Trial(0, {}), stage)
        assert runs.config_of(Trial(0, {}), job, stage).settings.eval.episodes == wanted


def test_the_model_sees_through_noise():
    rng = np.random.default_rng(0)
    x, fresh = rng.random((60, 2)), rng.random((200, 2))
    model = GaussianProcess.fit(x, np.sin(4 * x[:, 0]) + rng.normal(0, 0.2, 60))
    mean, error = model.predict(fresh)
    misses = abs(mean - np.sin(4 * fresh[:, 0]))
    assert model.noise == approx(0.2, rel=0.3)
    assert misses.mean() < 0.1 and np.mean(misses < 2 * error) > 0.9


def test_the_search_settles_inside_a_noisy_line_by_its_scatter():
    """The cost is x, which must be at least 0.5. One measurement is off by 0.04."""
    rng = np.random.default_rng(0)
    tried, noise = initial_design(2, rng), rng.normal(0, 0.04, 40)
    while True:
        margins = (tried[:, 0] - 0.5 + noise[: len(tried)])[:, None]
        surrogate = Surrogate.of(tried, tried[:, 0], margins, 0 * margins, seeds=5)
        if len(tried) > 24:
            break
        tried = np.vstack([tried, propose(surrogate, tried, 4, rng)])
    assert 0.53 < tried[surrogate.at(tried).order()[0], 0] < 0.65


@pytest.mark.parametrize(("error", "low", "high"), [(0, 0.5, 0.53), (0.07, 0.55, 0.59)])
def test_the_choice_allows_for_the_luck_of_the_episodes_that_all_trials_share(error, low, high):
    """If other episodes move x by 0.07, to pass 4 times in 5 takes x >= 0.56."""
    x = np.linspace(0, 1, 101)[:, None]
    surrogate = Surrogate.of(x, x[:, 0], x - 0.5, np.full_like(x, error), seeds=5)
    assert low < x[surrogate.at(x).order()[0], 0] < high


def test_a_margin_that_was_not_measured_has_no_standard_error():
    (requirement,) = goal("a + b >= 1").requirements
    errors = {"a": 0.3, "b": 0.4}
    assert requirement.margin_error({"a": 1.0, "b": 1.0}, errors) == pytest.approx(0.5)
    assert np.isnan(requirement.margin_error({}, {}))  # 0 would pull down the median of them


def test_conflicts_are_named():
    trials = [{"a": k, "b": 9 - k, "c": 0} for k in range(10)]
    found = conflicts(goal("a >= 7 and b >= 7 and c >= 1"), trials)
    assert [(each.kind, each.requirements) for each in found] == [
        ("never_met", ["c >= 1"]),
        ("never_together", ["a >= 7", "b >= 7"]),
    ]


def test_a_larger_penalty_counts_as_more_of_its_term():
    space = Space.of(
        compose(), {"collision": {"weight": [-900, -9]}, "velocity": {"weight": [1, 9]}}
    )
    points = list(map(space.point_at, np.random.default_rng(0).random((20, 2))))
    found = effects(space, [(p, {"m": p["collision.weight"] ** 2}) for p in points], ["m"])["m"]
    assert found["collision.weight"] == Effect(1, is_clear=True)
    assert found["velocity.weight"] == Effect(0, is_clear=False)


def test_a_correlation_that_may_be_chance_is_no_conflict():
    wanted = goal("a >= 0 and b >= 0")
    by_chance = [{"a": a, "b": b} for a, b in enumerate([4, 5, 1, 2, 0, 3])]  # ranks give -0.49
    assert conflicts(wanted, by_chance) == []
    (found,) = conflicts(wanted, [{"a": k, "b": 30 - k + 3 * (k % 2)} for k in range(20)])
    assert found.kind == "opposed"
