"""What every task promises, in every one of its simulators."""

import warnings

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import compose, env_of
from navigation_fixtures import barn_folder, room_map

import navsim
from navsim.env.task import TASKS
from navsim_tasks.navigation.drives import DRIVES
from navsim_tasks.navigation.scenes.scene import SCENES as REGISTERED_SCENES

SCENES = {
    "clutter": list,
    "urban": list,
    "map": lambda: [f"scene.path={room_map()}", "scene.pedestrians=2"],
    "barn": lambda: [f"scene.path={barn_folder()}"],
    "layout": lambda: ["scene.obstacles=5", "scene.goal_distance=[1.1,2]"],
    "crossing": list,
    "indoor": lambda: ["scene.door_width=[1.5,1.8]", "scene.corridor_width=[2.5,3]"],
    "mix": lambda: ["scene.of=[frontal,open]", "scene.pedestrian_model=orca"],
}
ROBOTS = ["coco_wheeled", "coco_steered", "holonomic", "husky", "racecar"]
ENDINGS = [
    "",
    "task.on_collision=continue",
    "task.on_success=continue task.goal_heading=true",
    "task.on_success=next_goal task.on_collision=continue",
]
# Each robot meets each scene and each ending, and each scene each ending, in both simulators.
PARTS = [
    (scene, f"robot={robot} {ENDINGS[(i + j) % len(ENDINGS)]}")
    for i, scene in enumerate(SCENES)
    for j, robot in enumerate(ROBOTS)
]
CASES = [(task, sim, "", "") for task in TASKS for sim in TASKS[task].simulators if task != "gym"]
CASES += [
    ("gym", "gym", "", f"task.id={name} task.success=env_truncated")
    for name in ("CartPole-v1", "Pendulum-v1")
]
CASES += [("navigation", sim, *parts) for sim in ("pybullet", "fast") for parts in PARTS]


@pytest.fixture(params=CASES, ids=lambda case: "-".join(filter(None, case)))
def overrides(request):
    task, sim, scene, more = request.param
    own = [f"scene={scene}", *SCENES[scene]()] if scene else []
    return [f"task={task}", f"sim={sim}", *own, *more.split()]


def test_the_cases_cover_every_drive_and_scene():
    assert {compose(f"robot={robot}").task.robot.drive for robot in ROBOTS} == set(DRIVES)
    assert {"arena" if name == "clutter" else name for name in SCENES} == set(REGISTERED_SCENES)


def test_gymnasium_accepts_it(overrides):
    env = navsim.make_env(overrides, render_mode="rgb_array")
    with env, warnings.catch_warnings():
        warnings.filterwarnings("error")
        warnings.filterwarnings("ignore", ".*(infinity|not having a spec)")
        check_env(env)
        assert len(np.unique(env.render() @ [1, 2**8, 2**16])) >= 4  # colours


def test_steps_are_finite_unshared_and_end_in_one_way(overrides):
    rng, ended = np.random.default_rng(0), 0
    with env_of(*overrides, "task.max_steps=25", num_envs=3) as env:
        for _ in range(60):
            t = env.step(rng.uniform(-0.5, 1, (3, len(env.actions.names)))).transition
            flags = np.array([flag.numpy() for flag in t.outcome.values()])
            assert flags.sum(axis=0).tolist() == (t.terminated | t.truncated).tolist()
            ended += flags.sum()
            for name, quantity in env.quantities.items():
                before, after = t.before[name].numpy(), t.after[name].numpy()
                assert after.shape == (3, *quantity.shape) and np.isfinite(after).all()
                assert not np.shares_memory(before, after)
            assert (t.after["step"] == t.before["step"] + 1).all()
    assert ended >= 6


def test_a_seed_gives_one_episode_whatever_came_before(overrides):
    with env_of(*overrides, "task.max_steps=100") as env:
        size = len(env.actions.names)
        actions = np.random.default_rng(0).uniform(-0.5, 1, (30, 1, size))

        def episode():
            env.reset(seeds=np.array([5]))
            return np.array([env.step(action, reset=False) and env.observe() for action in actions])

        fresh = episode()
        env.reset()
        while not len(env.step(np.eye(1, size)).done):  # straight on, most likely into something
            pass
        assert np.array_equal(episode(), fresh)
