"""The metrics and the terms about people, against cases worked out by hand.

The robot, of radius 0.3 m, drives along the x axis at 1 m/s. A person's radius is 0.25 m.
"""

import numpy as np
import pytest
from helpers import env_of
from people import ahead, episodes_of, hall, metrics_of, still
from pytest import approx

from navsim_tasks.navigation import Layout, social_metrics, walls_around


def walker(start, end, **more):
    return {"path": [start, end], "speed": 1, **more}


def test_the_time_to_collision_is_the_gap_over_the_closing_speed():
    _, (episode,) = episodes_of(hall(walker([8, 0], [-8, 0])), ahead)
    states = episode.states
    apart = states["crowd_positions"][:, 0, 0] - states["position"][:, 0]
    in_range = apart < 5
    assert states["time_to_collision"][in_range][:-1] == approx(
        (apart[in_range][:-1] - 0.55) / 2, abs=1e-4
    )
    assert (states["time_to_collision"][~in_range] == 10).all()


@pytest.mark.parametrize(("aside", "seconds"), [(0.33, 4 - 0.44), (0.56, 10)])
def test_someone_who_would_graze_counts_and_one_who_would_miss_does_not(aside, seconds):
    # At 0.33 m aside, the two touch when they are sqrt(0.55² - 0.33²) = 0.44 m apart along x.
    with env_of(*hall(walker([4, aside], [-8, aside]))) as env:
        assert env.state.arrays["time_to_collision"] == approx([seconds], abs=1e-4)


def test_the_least_time_is_of_a_success_or_a_contact():
    # Someone stands 1 m past the circle of arrival, which leaves a gap of 0.45 m there.
    beyond = hall({"path": [[10, 0]]})
    outcome, metrics = metrics_of(beyond, ahead)
    assert outcome == "success" and 0.35 <= metrics["min_time_to_collision"] <= 0.45
    assert metrics_of(hall({"path": [[5, 0]]}), ahead)[1]["min_time_to_collision"] == 0


@pytest.mark.parametrize(
    ("people", "kept"),
    [
        ([walker([9, 1], [-9, 1])], 1),
        ([walker([9, -1], [-9, -1])], 0),
        ([walker([9, 1], [-9, 1]), walker([12, 1], [-9, 1]), walker([14, -2], [-9, -2])], 2 / 3),
        ([walker([2, 1], [19, 1], speed=0.3)], None),  # overtaken
        ([walker([5, 9], [5, 1])], None),  # crossing
        ([{"path": [[5, 1]]}], None),
        ([walker([9, 4], [-9, 4])], None),  # too far off to be passed
    ],
)
def test_kept_right_is_the_fraction_of_oncoming_people_on_the_left(people, kept):
    outcome, metrics = metrics_of(hall(*people), ahead)
    assert outcome == "success" and metrics.get("kept_right") == approx(kept)


def test_someone_who_crosses_is_not_passed_as_the_way_swings_round_near_the_goal():
    """The robot passes one person, on its left, and then draws level with a goal on its right."""
    x = np.arange(90) / 10
    position = np.column_stack([x, 0 * x])
    oncoming = np.column_stack([9 - x, 1 + 0 * x])
    crossing = np.column_stack([7 + 0 * x, -5 + 0.4 * x])
    states = {
        "position": position,
        "target_velocity": [9.5, -1] - position,
        "crowd_positions": np.stack([oncoming, crossing], axis=1),
    }
    layout = Layout(walls_around(30, 30), (-30, -30, 30, 30), np.zeros(3), np.array([9.5, -1]))
    assert social_metrics._passed_on_the_left(layout, states, dt=0.1) == [True]


def test_nobody_is_passed_through_a_wall():
    walled = hall(walker([9, -1.5], [-9, -1.5]), walls=[[[-15, -0.8], [15, -0.8]]])
    assert "kept_right" not in metrics_of(walled, ahead)[1]


@pytest.mark.parametrize("ending", ["end", "continue"])
@pytest.mark.parametrize(
    ("person", "act", "more", "at_fault"),
    [
        ({"path": [[5, 0]]}, ahead, {}, 1),
        (walker([8, 0], [-8, 0]), ahead, {}, 1),
        (walker([3, 0], [-8, 0]), still, {}, 0),
        (walker([-2, 0], [3, 0], speed=2), ahead, {}, 0),  # run into from behind
        ({"path": [[5, 5]]}, ahead, {"cylinders": [{"x": 3, "y": 0, "radius": 0.5}]}, 1),
    ],
)
def test_a_collision_is_its_fault_if_it_drove_into_it(person, act, more, at_fault, ending):
    words = [*hall(person, **more), f"task.on_collision={ending}"]
    metrics = metrics_of(words, act)[1]
    assert metrics["collision_pedestrian"] + metrics["collision_obstacle"] == 1
    assert metrics["collision_at_fault"] == at_fault


@pytest.mark.parametrize("model", ["steering", "orca"])
def test_the_delay_is_how_much_later_someone_arrives_than_without_the_robot(model):
    def wait_then_go(env):
        return ahead(env) * (env.state.arrays["step"][:, None] > 150)

    def arrival_and_delay(robot_y):
        person = walker([5, 0.05], [-5, 0.05], yields=True)
        words = hall(person, start=[0, robot_y, 0], goal=[5, robot_y], pedestrian_model=model)
        task, (episode,) = episodes_of([*words, "task.dt=0.05", "task.max_steps=400"], wait_then_go)
        strides = np.diff(episode.states["crowd_positions"][:, 0], axis=0).any(axis=1)
        return 0.05 * strides.sum(), task.metrics(episode)["pedestrian_delay"]

    undisturbed, no_delay = arrival_and_delay(10)
    disturbed, delay = arrival_and_delay(0)
    assert undisturbed == approx(9.8, abs=0.1) and no_delay == 0
    assert delay == approx(disturbed - undisturbed, abs=0.06) and delay > 0.04


def test_a_trigger_is_no_delay():
    person = walker([8, 3], [8, 9], start_within=5, yields=True)
    assert metrics_of(hall(person), ahead)[1]["pedestrian_delay"] == 0


def test_a_robot_that_parks_or_crashes_early_gets_no_marks_for_manners():
    passer = walker([9, 1], [-9, 1], yields=True)
    manners = {"kept_right", "pedestrian_delay", "min_time_to_collision"}
    assert manners <= metrics_of(hall(passer), ahead)[1].keys()
    assert not manners & metrics_of(hall(passer), still)[1].keys()
    post = [{"x": 1.5, "y": 0, "radius": 0.3}]
    assert not manners & metrics_of(hall(passer, cylinders=post), ahead)[1].keys()


def first_raw(words, term):
    with env_of(*words, f"+rewards.terms.it={{{term},weight:-1}}") as env:
        return env.step(still(env)).reward.raw["it"].item()


@pytest.mark.parametrize("yaw", [0, 2])
@pytest.mark.parametrize(
    ("y", "wrongness"), [(0, 0.5), (0.3, 0.25), (0.7, 0), (-0.3, 0.75), (-2, 1)]
)
def test_keep_right_costs_more_on_the_wrong_side_and_nearer(y, wrongness, yaw):
    cost = wrongness * (1 - np.hypot(3, y) / 5)
    words = hall(walker([3.1, y], [-9, y]), start=[0, 0, yaw])
    mirrored = hall(walker([3.1, -y], [-9, -y]), start=[0, 0, yaw])
    assert first_raw(words, "type:keep_right") == approx(cost, abs=1e-4)
    assert first_raw(mirrored, "type:keep_right,side:left") == approx(cost, abs=1e-4)


@pytest.mark.parametrize(
    "person", [{"path": [[3, -1]]}, walker([3, -1], [9, -1]), walker([-1, -1], [-9, -1])]
)
def test_and_nothing_for_someone_who_stands_or_goes_the_same_way_or_has_passed(person):
    assert first_raw(hall(person), "type:keep_right") == 0


def test_the_term_for_the_time_to_collision():
    words = hall(walker([2.15, 0], [-9, 0]))  # 1.5 s away, after one step
    assert first_raw(words, "type:time_to_collision,horizon:2") == approx(0.25, abs=1e-4)


def test_a_tracker_errs_before_the_cues_are_worked_out_and_terms_see_the_truth():
    words = hall({"path": [[3, 0]]})
    words += ["task.observations=[pedestrian_positions,pedestrian_mask,pedestrian_cues]"]
    words += ["task.tracker={position_noise:0.2,velocity_noise:0.1,miss_rate:0.25}"]
    with env_of(*words, num_envs=2000) as env:
        env.step(still(env))
        seen = env.observe().numpy()
        assert (env.state.arrays["pedestrian_positions"] == [3, 0]).all()
        assert env.is_random
    is_seen = seen[:, 2] > 0
    positions, cues = seen[is_seen, :2], seen[is_seen, 3:10]
    assert is_seen.mean() == approx(0.75, abs=0.03) and not seen[~is_seen, 3:].any()
    assert positions.std(axis=0) == approx(0.2, abs=0.015)
    assert cues[:, 4] == approx(1 / np.linalg.norm(positions, axis=1), abs=1e-5)
    assert (cues[:, 2] / cues[:, 4]).std() == approx(0.1, abs=0.01)


def test_a_trackers_errors_depend_on_the_episode_alone():
    words = [*hall({"path": [[3, 0]]}), "task.tracker.position_noise=0.2", "task.max_steps=5"]
    alone, in_batch = (episodes_of(words, still, count)[1][0] for count in (1, 3))
    tracks = alone.states["tracked_pedestrian_positions"]
    assert (tracks == in_batch.states["tracked_pedestrian_positions"]).all()
    assert len(np.unique(tracks[..., 0])) == 6


def test_a_policy_is_told_nothing_of_someone_out_of_range():
    with env_of(*hall(walker([-7, 3], [-9, 9]))) as env:
        state = env.state.arrays
    assert (state["pedestrian_positions"] == [5, 0]).all()
    assert not state["pedestrian_velocities"].any()


@pytest.mark.parametrize(("y", "kept"), [(-0.3, 0), (0.3, 1)])
def test_someone_who_has_to_step_aside_is_still_oncoming(y, kept):
    person = walker([9, y], [-9, y], yields=True, speed=[0.6, 1.4], spread=0.1)
    task, episodes = episodes_of(hall(person), ahead, 30)
    rates = [task.metrics(episode).get("kept_right") for episode in episodes if episode.success]
    assert len(rates) > 5 and set(rates) == {kept}


def test_a_head_on_crash_is_its_fault_however_long_the_step():
    words = [*hall(walker([9.5, 0], [-9, 0], speed=2)), "task.dt=0.5"]
    assert metrics_of(words, ahead)[1]["collision_at_fault"] == 1


def test_no_metric_counts_a_hidden_person_whatever_the_policy_is_told():
    words = hall(walker([5, -5], [5, -1.2]), walls=[[[-15, -0.7], [15, -0.7]]])
    told = metrics_of([*words, "task.sees_through_walls=true"], ahead)
    assert told == metrics_of(words, ahead) and told[1]["min_time_to_collision"] == 10
