import math

import numpy as np
import pytest
from helpers import env_of, play
from navigation_fixtures import staged
from pytest import approx

from navsim_tasks import bullet
from navsim_tasks.bullet import pb
from navsim_tasks.navigation.geometry.shapes import WALL, shapes_of

AHEAD = np.array([[1.0, 0.0]])
both_sims = pytest.mark.parametrize("sim", ["sim=pybullet", "sim=fast"])
both_robots = pytest.mark.parametrize("robot", ["robot=coco_wheeled", "robot=jackal"])


def final_positions(*overrides, **engine):
    rng = np.random.default_rng(0)
    actions = np.repeat(rng.uniform((-0.5, -1), (1, 1), (10, 6, 2)), 5, axis=0)
    actions[:, 0] = rng.uniform(-1, 1, (50, 2))  # jittery, as an untrained policy is
    actions[:, 1] = 1, 0.5  # flat out
    with env_of("scene=open", "scene.size=100", *overrides, num_envs=6) as env:
        env.reset(seeds=np.arange(6))
        for client in env.simulation.simulator._clients if engine else []:
            pb.setPhysicsEngineParameter(**engine, physicsClientId=client.id)
        for action in actions:
            assert not env.step(action, reset=False).transition.failure.any()
        return env.state["position"].numpy()


@both_robots
def test_the_same_actions_give_the_same_path(robot):
    tuned, fast = final_positions(robot), final_positions(robot, "sim=fast")
    usual = final_positions(
        robot, "task.physics_rate=240", numSolverIterations=50, enableConeFriction=1
    )
    assert np.hypot(*(tuned - fast).T).max() < 0.15
    assert np.hypot(*(tuned - usual).T).max() < 0.15


def test_a_client_that_is_used_again_keeps_nothing_of_its_last_world():
    before = final_positions()
    final_positions("robot=husky", "task.physics_rate=60", numSolverIterations=1, erp=0.9)
    assert (final_positions() == before).all()
    assert bullet._spare and 0 not in bullet._spare  # 0 is where a user's own calls go


@both_sims
def test_limits(sim):
    with staged(shapes_of(50, 50, radius=1), sim) as env:
        speeds = [env.step(AHEAD).transition.after["speed"].item() for _ in range(10)]
        assert speeds == approx([0.2, 0.4, 0.6, 0.8, 1, 1, 1, 1, 1, 1], abs=0.02)
        assert env.state["position"][0].tolist() == approx([0.75, 0], abs=0.04)
        rates = [
            env.step(np.array([[0, 1]])).transition.after["turn_rate"].item() for _ in range(5)
        ]
        assert rates == approx([0.3, 0.6, 0.9, 1, 1], abs=0.03)


def test_readings_are_in_their_documented_frames():
    wall = shapes_of(0, 2.5, 4, 0.5, kind=WALL)
    with staged(wall, "sim=fast", goal=(6.0, 0.0), yaw=math.pi / 2) as env:
        state = {name: value[0].tolist() for name, value in env.state.items()}
        assert state["goal"] == approx([0, -6], abs=1e-5)
        assert state["target_velocity"] == approx([1, 0])
        assert state["lidar"][16] == approx(2) and state["lidar"][20] == approx(2 * math.sqrt(2))
        assert state["lidar"][0] == state["obstacle_clearance"] == 5
        assert state["clearance"] == state["wall_clearance"] == approx(1.7)
        after = env.step(-AHEAD).transition.after
    assert after["velocity"][0].tolist() == approx([0, -0.2], abs=1e-6)
    assert after["acceleration"][0].tolist() == approx([0, -2], abs=1e-5)
    assert [after["speed"].item(), after["forward_speed"].item()] == approx([0.2, -0.2])


@both_robots
@pytest.mark.parametrize("scene", ["scene=clutter", "scene=urban"])
def test_lidar_and_clearance_agree_with_pybullets_own_queries(robot, scene):
    with env_of(robot, scene) as env:
        world, client = env.simulation.world, env.simulation.simulator._clients[0]
        lidar, on = env.task.robot.lidar, {"physicsClientId": client.id}
        errors = []
        for seed in range(15):
            env.reset(seeds=np.array([seed]))
            client.include(world.shapes[0, : world.counts[0]])
            x, y, yaw = world.pose[0]
            ends = [
                (x + lidar.range * math.cos(a), y + lidar.range * math.sin(a), 0.7)
                for a in yaw + lidar.angles
            ]
            hits = pb.rayTestBatch([(x, y, 0.7)] * lidar.rays, ends, **on)
            errors += (
                env.state["lidar"][0].numpy() - [hit[2] * lidar.range for hit in hits]
            ).tolist()
            points = [
                p
                for body in client._kinds
                for p in pb.getClosestPoints(client.robot.id, body, 9, -1, **on)
            ]
            nearest = min(lidar.range, *(point[8] for point in points))
            assert env.state["clearance"].item() == approx(nearest, abs=0.005)
    # PyBullet finds a ray's hit by iteration, and is itself off where the ray only grazes.
    assert np.quantile(np.abs(errors), 0.99) < 0.02


def drive_on(env):
    steps = (env.step(AHEAD, reset=False).transition for _ in range(60))
    return next((t for t in steps if t.failure), None)


@both_sims
@pytest.mark.parametrize(("robot", "half_width"), [("coco_wheeled", 0.3), ("jackal", 0.208)])
@pytest.mark.parametrize(("gap", "crashes"), [(0.005, False), (-0.005, True)])
@pytest.mark.parametrize("is_round", [True, False])
def test_five_millimetres_decide_a_collision(sim, robot, half_width, gap, crashes, is_round):
    side = half_width + gap + 0.2
    shape = shapes_of(0.6, side, radius=0.2) if is_round else shapes_of(0.6, side, 0.2, 0.2)
    with staged(shape, sim, f"robot={robot}") as env:
        assert (drive_on(env) is not None) == crashes


@both_sims
@pytest.mark.parametrize("x", [3, 3.03, 3.07, 3.11])
def test_top_speed_into_a_thin_post(sim, x):
    with staged(shapes_of(x, 0, radius=0.005), sim, "robot=jackal") as env:
        after = drive_on(env).after
    assert after["hit_obstacle"] == 1 and after["hit_wall"] == 0
    assert after["position"][0, 0].item() == approx(x - 0.234, abs=0.02)
    assert after["speed"].item() == approx(2, abs=0.1)


@both_sims
def test_a_corner_that_swings_into_a_wall(sim):
    with staged(shapes_of(0, 0.75, 2, 0.5, kind=WALL), sim, "robot=jackal") as env:
        steps = (env.step(np.array([[0, 1]]), reset=False).transition for _ in range(10))
        after = next(t for t in steps if t.failure).after
    # The corner at (0.229, 0.208) reaches y = 0.25.
    touching = math.asin(0.25 / math.hypot(0.229, 0.208)) - math.atan2(0.208, 0.229)
    assert after["hit_wall"] == 1 and after["yaw"].item() == approx(touching, abs=0.04)


def test_driving_straight_at_the_goal_often_fails():
    def straight(env):
        bearing = np.arctan2(*env.state.arrays["goal"].T[::-1])
        return np.column_stack([abs(bearing) < 0.1, 3 * bearing])

    with env_of("sim=fast", num_envs=200) as env:
        rate = np.mean([episode.success for _, episode in play(env, straight, range(200))])
    assert 0.25 < rate < 0.6


def test_metrics_of_a_known_episode():
    with staged(shapes_of(3, 1.5, radius=0.5), "sim=fast", goal=(6.0, 0.0)) as env:
        ((_, episode),) = play(env, lambda env: AHEAD, [0])
        metrics = env.task.metrics(episode)
    # Half a second to reach 1 m/s, over 0.25 m; then 4.8 m more. One jerk of 20 m/s^3 in 52.
    assert metrics["time_to_goal"] == approx(5.3)
    assert metrics["spl"] == approx(5 / 5.05, abs=0.003)
    assert metrics["min_clearance"] == approx(0.7, abs=0.002)
    assert metrics["linear_jerk"] == approx(20 / math.sqrt(52), rel=1e-3)
    assert metrics["angular_jerk"] == 0
