import numpy as np
import pytest
from helpers import Acting, env_of, play
from pytest import approx

from navsim.agents.evaluation import evaluate
from navsim_tasks.navigation.geometry.shapes import distances
from navsim_tasks.navigation.sensors.pedestrians import COURSES, _course_risks

URBAN = ["scene=urban", "sim=fast"]


def test_pedestrians_keep_walking_and_avoid_walls_and_each_other():
    with env_of(*URBAN, num_envs=12) as env:
        world, places, gaps = env.simulation.world, [], []
        for _ in range(300):
            env.step(np.zeros((12, 2)), reset=False)
            places.append(world.shapes[:, :9, :2].copy())
            for shapes in world.shapes[:, : world.counts[0]]:
                gaps += [
                    np.delete(distances(shapes, *shapes[k, :2]), k).min() - 0.25 for k in range(9)
                ]
    speeds = np.linalg.norm(np.diff(places, axis=0), axis=-1) / 0.1
    assert speeds.max() <= 1.4 + 1e-6 and np.median(speeds, axis=0).min() >= 0.6 - 1e-6
    assert np.ptp(places, axis=0).max(axis=-1).min() > 3
    assert min(gaps) > -0.01


@pytest.mark.parametrize("sim", ["fast", "pybullet"])
def test_only_pedestrians_who_do_not_yield_walk_into_a_resting_robot(sim):
    def struck(yields):
        more = [f"sim={sim}", "scene.pedestrians=20", "task.max_steps=100"]
        with env_of("scene=urban", f"scene.pedestrians_yield={yields}", *more, num_envs=8) as env:
            result = evaluate(env, Acting(lambda seen: 0 * seen[:, :2]), 16).summary
        assert result.metrics["collision_pedestrian"] == result.outcomes["collision"]
        return result.outcomes["collision"]

    assert struck(False) > 0.25 and struck(True) == 0


def test_people_are_seen_in_the_robots_frame_with_their_motion():
    with env_of(*URBAN, num_envs=8) as env:
        t = [env.step(np.zeros((8, 2)), reset=False).transition for _ in range(3)][-1]
    positions = t.after["pedestrian_positions"].numpy()
    apart = np.linalg.norm(positions, axis=-1)
    assert (np.diff(apart) >= 0).all()
    assert t.after["pedestrian_mask"].numpy().tolist() == (apart < 5).tolist()
    sees_anyone = apart[:, 0] < 5
    clearance = t.after["pedestrian_clearance"].numpy()
    assert clearance[sees_anyone] == approx(apart[sees_anyone, 0] - 0.55, abs=1e-4)
    earlier = positions - 0.1 * t.after["pedestrian_velocities"].numpy()
    assert np.sort(earlier[..., 0]) == approx(
        np.sort(t.before["pedestrian_positions"][..., 0]), abs=1e-4
    )


def test_progress_does_not_jump_when_the_waypoint_advances():
    terms = [
        f"+rewards.terms.{q}={{type:progress,weight:1,quantity:{q}_distance}}"
        for q in ("waypoint", "route")
    ]
    with env_of(*URBAN, "scene.pedestrians=0", *terms, num_envs=16) as env:
        control = env.task.behaviours(env.setup)["solve"].start(range(16))
        episodes = [e for _, e in play(env, lambda env: control(env.state.arrays), range(16))]
    assert all(episode.success for episode in episodes)
    assert max(np.diff(e.states["waypoint_distance"]).max() for e in episodes) > 2
    assert max(abs(e.raw[:, -2:]).max() for e in episodes) <= 0.1 + 1e-4
    assert all(
        (e.states["route_distance"] >= e.states["goal_distance"] - 1e-4).all() for e in episodes
    )
    assert 0 < np.mean([e.states["on_sidewalk"].min() for e in episodes]) < 1


def test_the_risk_of_a_course_by_hand():
    # Someone stands 2 m ahead of a robot that drives at 0.5 m/s.
    people = np.float32([[[2, 0]]]), np.float32([[[-0.5, 0]]]), np.float32([[1]])
    risks = np.zeros((1, 9), np.float32)
    _course_risks(np.array([0]), people, np.float32([0.5]), COURSES, risks)
    ahead, resting = risks[0, 3], risks[0, 7]
    assert ahead == approx(1 / (1 + 2**2 / 3), rel=0.02)  # they would meet in two seconds
    assert resting == approx(1 / (1 + 4 * 2**4))  # they would stay 2 m apart
