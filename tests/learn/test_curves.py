import numpy as np
from helpers import Acting, env_of
from pytest import approx

from navsim.agents.evaluation import evaluate
from navsim.env.curves import Curves
from navsim.runs.trends import curve_warnings, success_area


def test_rare_short_episodes_are_not_over_counted():
    # 5% of episodes succeed after 10 steps, and the rest time out after 300.
    rng, curves, logged = np.random.default_rng(0), Curves(2000), []
    left = np.where(rng.random(2000) < 0.05, 10, 300)
    short = left == 10
    for step in range(1, 1500):
        left -= 1
        done = np.flatnonzero(left == 0)
        curves.add(
            ["alive"], 2 * np.ones((1, 2000)), np.ones((1, 2000)), done, {"success": short[done]}
        )
        short[done] = rng.random(len(done)) < 0.05
        left[done] = np.where(short[done], 10, 300)
        if step % 32 == 0:
            row = curves.row()
            assert bool(row) == (step >= 300)
            logged += [row] if row else []
    for row in logged:
        assert row["outcome/success"] == approx(0.05, abs=0.015)
        assert row["episode/length"] == approx(300 - 290 * row["outcome/success"])
        assert row["episode/return"] == row["reward/alive"] == 2 * row["reward_raw/alive"]


def test_a_frozen_policy_logs_flat_curves_equal_to_its_evaluation():
    def policy(seen):
        bearing = seen[:, 33].atan2(seen[:, 32])
        return np.column_stack([abs(bearing) < 0.1, 3 * bearing])

    with env_of("sim=fast", num_envs=1000) as env:
        evaluated = evaluate(env, Acting(policy), 2000).summary
        env.reset()
        curves, rows = Curves(1000), []
        for step in range(500):
            curves.record(env.step(policy(env.observe())))
            rows += [curves.row()] if step % 32 == 0 else []
    rows = [row for row in rows if "outcome/success" in row]
    assert len(rows) >= 8
    for row in rows:
        assert row["outcome/success"] == approx(evaluated.success_rate, abs=0.06)
        assert row["episode/return"] == approx(evaluated.mean_return, rel=0.12)


def curve(success, paid):
    return [
        {"env_steps": k + 1, "outcome/success": s, "episode/return": p}
        for k, (s, p) in enumerate(zip(success, paid, strict=True))
    ]


def test_the_area_under_the_success_curve():
    assert success_area([{"env_steps": 1}, *curve([0, 0.5, 1, 1], [0] * 4)[1:]]) == 2.5 / 4
    assert success_area([{"env_steps": 1}]) is None


def test_a_gap_after_resuming_does_not_lower_the_area():
    rows = [{"env_steps": 10}, {"env_steps": 20, "outcome/success": 0.6}, {"env_steps": 30}]
    assert success_area(rows) == approx(0.4)


def test_the_logged_return_is_what_the_learner_was_paid():
    with env_of("task=kart", "rewards.move_weight=-0.5") as env:
        curves, paid = Curves(1), 0.0
        for move in (1, 1, 1, 1, -1, 1, 1, 1, 1, 1, 1):
            curves.record(step := env.step(np.array([[move]])))
            paid += step.reward.total.item()
    assert curves.row()["episode/return"] == paid == 10 + 2 * 2 - 0.5 * 11


def test_a_return_that_rises_while_success_falls_is_pointed_out():
    assert "fell from 90% to 10%" in curve_warnings(curve([0, 0.9, 0.1], [0, 5, 8]), "run", 0.1)[0]
    assert not curve_warnings(curve([0, 0.9, 0.1], [0, 5, 2]), "run", 0.1)
    assert not curve_warnings(curve([0, 0.9, 0.85], [0, 5, 8]), "run", 0.1)
