import math

import numpy as np
import pytest
from helpers import compose, raw_value, transition
from pytest import approx

from navsim import RewardManager, discounted_return

ENDINGS = transition(
    after={"hit_wall": [0.0, 0, 1, 0, 0], "hit_pedestrian": [0.0, 0, 0, 0, 0]},
    action=[[0.0]] * 5,
    outcome={
        "success": [False, True, True, False, True],
        "collision": [False, False, True, False, False],
        "timeout": [False, False, True, True, True],
    },
)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ({"type": "alive"}, [1, 1, 1, 1, 1]),
        ({"type": "success"}, [0, 1, 0, 0, 1]),
        ({"type": "arrival"}, [0, 1, 0, 0, 1]),
        ({"type": "failure"}, [0, 0, 1, 0, 0]),
        ({"type": "collision"}, [0, 0, 1, 0, 0]),
        ({"type": "collision", "only": "wall"}, [0, 0, 1, 0, 0]),
        ({"type": "collision", "only": "pedestrian"}, [0, 0, 0, 0, 0]),
        ({"type": "timeout"}, [0, 0, 0, 1, 0]),
    ],
)
def test_failure_beats_success_and_both_beat_a_timeout(term, expected):
    assert raw_value(ENDINGS, **term) == expected


MOVING = transition(
    before={"goal_distance": [2.5], "goal": [[6.0, 8.0]], "pad_used": [1.0]},
    after={
        "goal_distance": [2.0],
        "goal": [[3.0, 4.0]],
        "waypoint": [[3.0, 4.0]],
        "velocity": [[0.3, 0.4]],
        "target_velocity": [[2.0, 0.0]],
        "clearance": [0.1],
        "pedestrian_clearance": [0.75],
        "on_pad": [1.0],
    },
    action=[[0.5, -1.0]],
    previous=[[0.0, 1.0]],
    gamma=0.9,
)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ({"type": "tracking_tanh", "std": 5}, 0.62005),
        ({"type": "tracking_tanh", "quantity": "goal", "std": 5}, 0.23841),
        ({"type": "tracking_tanh", "target": 3}, 0.23841),
        ({"type": "tracking_gaussian", "std": 2}, 1 / math.e),
        ({"type": "progress"}, 0.5),
        ({"type": "progress", "quantity": "goal"}, 5),
        ({"type": "potential"}, 0.7),
        ({"type": "velocity_alignment"}, 1 - math.sqrt(3.05) / 2),
        ({"type": "goal_speed"}, 0.3),
        ({"type": "heading"}, 0.6),
        ({"type": "proximity"}, 0.8),
        ({"type": "personal_space"}, 0),
        ({"type": "personal_space", "margin": 1}, 0.25),
        ({"type": "action_l2"}, 1.25),
        ({"type": "action_rate"}, 4.25),
        ({"type": "pad"}, 1),
        ({"type": "pad", "once": True}, 0),
    ],
)
def test_raw_value(term, expected):
    assert raw_value(MOVING, **term) == approx([expected], abs=1e-5)


def test_velocity_alignment_on_target_at_rest_and_in_reverse():
    after = {"velocity": [[0.0, 1], [0, 0], [0, -1]], "target_velocity": [[0.0, 1]] * 3}
    t = transition(after=after, action=[[0.0]] * 3)
    assert raw_value(t, type="velocity_alignment") == [1, 0, -1]


@pytest.mark.parametrize(
    ("preset", "distance", "pay"),
    [
        ("navigation", 2, 7.9991),
        ("navigation", 1, 19.9465),
        ("precision", 1, 11.6235),
        ("exploration", 1, 27.9728),
        ("sparse", 1, 0),
    ],
)
def test_what_a_preset_pays_at_rest(preset, distance, pay):
    after = {
        "goal_distance": [distance * 1.0],
        "velocity": [[0.0, 0]],
        "target_velocity": [[1.0, 0]],
    }
    t = transition(after=after, outcome={"collision": [False]})
    assert RewardManager(compose(f"rewards={preset}").reward)(t).total.item() == approx(
        pay, abs=1e-3
    )


def along(distances, ending, **more):
    steps = len(distances) - 1
    return transition(
        {"goal_distance": distances[:-1]},
        {"goal_distance": distances[1:]},
        [[0.0]] * steps,
        outcome={ending: [False] * (steps - 1) + [True]},
        **more,
    )


@pytest.mark.parametrize("seed", range(10))
def test_progress_sums_to_zero_round_a_loop(seed):
    distances = np.random.default_rng(seed).uniform(0, 15, 40).tolist()
    paid = raw_value(along([*distances, distances[0]], "timeout"), type="progress")
    assert sum(paid) == approx(0, abs=1e-4)
    assert np.abs(paid).sum() > 10


@pytest.mark.parametrize("ending", ["success", "collision", "timeout"])
@pytest.mark.parametrize("seed", range(5))
def test_potential_shaping_sums_to_minus_the_starting_potential(seed, ending):
    rng = np.random.default_rng(seed)
    distances, gamma = rng.uniform(0, 15, 31).tolist(), rng.uniform(0.8, 1)
    paid = raw_value(along(distances, ending, gamma=gamma), type="potential")
    still_owed = gamma**30 * distances[-1] if ending == "timeout" else 0
    assert discounted_return(paid, gamma) == approx(distances[0] - still_owed, abs=1e-4)


def test_urban_sim_has_its_sources_terms_and_rate():
    made = compose("experiment=urban_sim")
    assert (made.task.dt, made.task.max_steps) == (0.1, 300)
    # At 2 m/s toward a goal that lies north, so 0.2 m in a step, on steps 9 and 10.
    moving = {"velocity": [[0.0, 2.0]] * 2, "yaw": [1.0] * 2, "goal_bearing": [math.pi / 2 - 1] * 2}
    after = {**moving, "goal_distance": [9.8] * 2, "step": [9.0, 10.0]}
    outcome = {"collision": [False] * 2}
    t = transition({"goal_distance": [10.0] * 2}, after, [[0.0, 0.0]] * 2, outcome=outcome, dt=0.1)
    weighted = RewardManager(made.reward)(t).weighted
    assert weighted["toward_goal"].tolist() == pytest.approx([0, 4], abs=1e-4)
    assert weighted["velocity"].tolist() == pytest.approx([20, 20])
