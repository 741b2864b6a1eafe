"""Listed layouts, the crossing, pedestrians anywhere, and scenes and tasks of one's own."""

import math

import numpy as np
import pytest
from helpers import TINY, compose, env_of, read, write
from navigation_fixtures import barn_folder, room_map
from pytest import approx

from navsim import Setup
from navsim_tasks.navigation.geometry.planning import length_of
from navsim_tasks.navigation.geometry.shapes import distances

ROOM = [
    "scene=layout",
    "scene.bounds=[0,0,12,8]",
    "scene.walls=[[[6,0],[6,5],[8,5]]]",
    "scene.boxes=[{x:2,y:6,length:2,width:1,yaw:1.5708}]",
    "scene.cylinders=[{x:0.5,y:2,radius:0.4}]",
]


def layouts(*overrides, count=40):
    task = compose(*overrides).task
    return [task.layout(Setup("fast", 1), seed) for seed in range(count)]


def test_listed_shapes_stand_where_they_are_listed():
    ends = "scene.start=[2,2,0]", "scene.goal={x:7.5,y:2}"
    with env_of(*ROOM, *ends, "sim=fast") as env:
        state, env = env.state, env
        assert env.task.fixed_episodes(env.setup) == 1
    # Behind, to the right, ahead and to the left.
    assert state["lidar"][0, ::8].tolist() == approx([1.1, 2, 3.95, 3], abs=1e-3)
    assert state["route_distance"].item() == approx(11.2, abs=0.4)  # round the wall's far end


def test_ends_lie_in_their_regions_and_random_obstacles_overlap_nothing():
    goals = "scene.goal=[{x:[9,11],y:[1,2]},{x:10,y:7}]"
    drawn = layouts(*ROOM, "scene.start={x:[1,5],yaw:[0,1]}", goals, "scene.obstacles=6")
    assert {bool(layout.goal[1] == 7) for layout in drawn} == {True, False}
    for layout in drawn:
        (x, y, yaw), shapes = layout.start, layout.shapes
        assert 1 <= x <= 5 and 0 <= yaw <= 1 and 9 <= layout.goal[0] <= 11 and len(shapes) == 14
        assert min(distances(shapes, x, y).min(), distances(shapes, *layout.goal).min()) >= 0.5
        assert length_of(np.vstack([(x, y), layout.route])) >= math.dist((x, y), layout.goal) - 1e-9
        for k in range(8, 14):
            assert distances(shapes[:k], *shapes[k, :2]).min() > max(shapes[k, [2, 3, 6]])


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("scene.start=[6,2]", "scene.start has no spot with room"),
        ("scene.goal={x:[5,20]}", "goal reaches beyond scene.bounds"),
        ("scene.start={x:1,z:2}", "Unknown key 'scene.start.z'"),
        ("scene.start={x:[3,1]}", "scene.start.x: give a number"),
        ("scene.start=[2,2] scene.goal=[2.5,2]", "beyond task.arrival_radius"),
        ("scene.start=[2,2] scene.goal=[9,2] scene.walls=[[[6,0],[6,7.7]]]", "cannot get from"),
        (
            "scene.boxes=[{x:1,y:1,lenght:1,width:1}]",
            "scene.boxes.0.lenght'. Did you mean 'length'",
        ),
        ("scene.walls=[[0,0,1,1]]", "scene.walls.0.0"),
        ("scene.bounds=[0,8,12,0]", "[left, bottom, right, top]"),
        ("scene.obstacles=500", "Lower scene.obstacles"),
        ("scene.cylinders=[{x:20,y:3,radius:1}]", "(20, 3) lies beyond bounds"),
        ("scene.type=mine", "Choose from: arena, barn, crossing, indoor, layout, map, mix, urban"),
    ],
)
def test_a_bad_layout_is_refused_with_the_cause(refused, more, cause):
    assert cause in refused("train", *ROOM, *more.split())


def test_a_key_inside_a_list_is_set_by_its_place(refused):
    fix = refused("train", "experiment=parking", "scene.goal.yaw=1").rpartition(" ")[2]
    assert compose("experiment=parking", f"{fix}=1").task.scene.goal[0].yaw == 1


def test_a_robot_too_slow_for_its_goals_is_warned_of():
    (said,) = compose("robot.limits.speed=0.22").task.preflight_warnings(["fast"])
    assert "covers 6.6 m in an episode, and goals lie up to 15 m" in said


def test_the_crossing():
    for layout in layouts("scene=crossing"):
        starts, ends = layout.itineraries.transpose(1, 0, 2)
        assert (*layout.start, *layout.goal) == approx((0, -4, math.pi / 2, 0, 4))
        assert (starts == -ends).all() and abs(np.hypot(*starts.T) - 4).max() < 0.71
        everyone = np.vstack([starts, layout.start[:2]]) @ [1, 1j]
        assert np.sort(abs(everyone - everyone[:, None]))[:, 1].min() > 0.8 and len(starts) == 5


def scene_overrides(scene):
    return {
        "layout": ROOM,
        "map": ["scene=map", f"scene.path={room_map()}"],
        "barn": ["scene=barn", f"scene.path={barn_folder()}"],
    }.get(scene, [f"scene={scene}"])


@pytest.mark.parametrize("scene", ["clutter", "layout", "map", "barn"])
def test_pedestrians_keep_walking_and_out_of_walls_in_any_scene(scene):
    more = "scene.pedestrians=4", "sim=fast", "task.on_collision=continue"
    with env_of(*scene_overrides(scene), *more, num_envs=5) as env:
        world, paths = env.simulation.world, []
        assert env.state["pedestrian_clearance"].min() > 1.2
        for _ in range(200):
            env.step(np.zeros((5, 2)))
            paths.append(world.shapes[:, :4, :2].copy())
    for env, people in enumerate(np.transpose(paths, (1, 2, 0, 3))):
        for path in people:
            assert length_of(path) > 8
            assert min(distances(world.layouts[env].shapes, *at).min() for at in path) > 0.15


def test_a_curriculum_brings_pedestrians_to_a_scene_that_starts_with_none(cli):
    ramp = "+curriculum.people={key:scene.pedestrians,start:0,stages:2}"
    cli("train", *TINY, "scene.pedestrians=3", ramp, "out=run")
    assert "min_pedestrian_distance" in read("run/result.json")["eval"]["metrics"]


@pytest.mark.parametrize("scene", ["clutter", "layout", "map", "urban"])
def test_the_start_margin(scene):
    def least(*more):
        drawn = layouts(*scene_overrides(scene), *more)
        return min(distances(d.shapes, *p).min() for d in drawn for p in (d.start[:2], d.goal))

    assert least() < 1.1 <= least("scene.start_margin=0.8")


def test_a_subclass_of_navigation_has_its_groups_and_defaults(cli):
    write(
        "mine.py",
        """from dataclasses import dataclass
from navsim import register_task
from navsim_tasks.navigation import Navigation

@register_task("mine")
@dataclass(frozen=True, kw_only=True)
class Mine(Navigation):
    defaults = {"task": {"arrival_radius": 0.5}}
""",
    )
    words = ["sim=fast", "scene=urban", "robot=jackal", "rewards=sparse"]
    own = compose("plugins=[mine.py]", "task=mine", *words).to_dict()
    usual = compose(*words, "task.arrival_radius=0.5").to_dict()
    assert own == usual | {"plugins": own["plugins"], "task": usual["task"] | {"name": "mine"}}
    cli("train", *TINY, "plugins=[mine.py]", "task=mine", "scene=clutter")
