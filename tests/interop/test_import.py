import json
import math
import re
import shlex
from pathlib import Path

import pytest
from helpers import BRIEF, ROOT, read, transition, write
from pytest import approx

import navsim
from navsim.common.tree import merge
from navsim.exports.env_dump import read_dump

ISAAC_LAB = (ROOT / "tests/isaac_env.yaml").read_text()
MJLAB = """
decimation: 5
episode_length_s: 20.0
scale_rewards_by_dt: false
sim: {mujoco: {timestep: 0.02}}
spec_fn: !!python/object/apply:pathlib.Path.touch [marker]
actions: {wheels: {entity_name: robot}}
terminations:
  reached: {func: !!python/name:mine.mdp.goal_reached '', params: {threshold: 0.3}}
  strayed: {func: !!python/name:mine.mdp.strayed ''}
rewards:
  smooth: {func: !!python/name:mjlab.envs.mdp.rewards.action_rate_l2 '', weight: -0.1}
  progress: {func: !!python/name:mine.mdp.progress '', weight: 3, params: {note: "a\\nb: ${oops}"}}
"""
IMPORTED = ["--config-dir", "conf", "experiment=imported"]


def imported():
    return navsim.compose(["experiment=imported"], config_dir="conf")


def test_stock_terms_give_isaac_labs_values_and_then_audit(cli):
    write("params/agent.yaml", "algorithm: {gamma: 0.95}")
    said = cli("import", write("params/env.yaml", ISAAC_LAB), "out=conf").out
    assert re.search(r"No planar meaning.*fell.*torques.*Assumed", said, re.S)
    cfg = imported()
    assert (cfg["task"]["dt"], cfg["task"]["max_steps"], cfg["gamma"]) == (0.2, 40, 0.95)
    assert cfg["scene"]["goal"] == {"x": [-3, 3], "y": [-2, 2]}
    step = transition({}, {"goal_distance": [2.0]}, outcome={"collision": [True]}, dt=0.2)
    terms = navsim.RewardManager(cfg["rewards"])(step).weighted
    expected = {"ended": -400 * 0.2, "near": 0.5 * (1 - 0.761594) * 0.2}
    assert {name: value.item() for name, value in terms.items()} == approx(expected, rel=1e-4)
    cli(*shlex.split(said.rpartition("Next: navsim ")[2]), "audit.search=false", "out=audit")
    assert read("audit/audit.json")["behaviours"]["idle"]["terms"].keys() == expected.keys()


def test_an_unknown_term_must_be_filled_in_or_removed(cli, refused):
    found = navsim.import_config(write("env.yaml", MJLAB))
    assert found["to_fill"] == ["task.failures.ends_strayed", "rewards.terms.progress.expr"]
    assert not Path("marker").exists()
    assert "ends_strayed" in refused("train", *IMPORTED)
    write(file := found["file"], re.sub(r".*ends_strayed.*\n", "", Path(file).read_text()))
    assert "rewards.terms.progress.expr" in refused("train", *IMPORTED)
    write(file, Path(file).read_text().replace("???", "before.goal_distance - goal_distance"))
    cli("train", *IMPORTED, "steps=2000", "eval.sim=fast", *BRIEF, "out=run")
    assert list(read("run/result.json")["eval"]["terms"]) == ["smooth", "progress"]
    cfg = imported()
    assert (cfg["task"]["arrival_radius"], cfg["rewards"]["scale_by_dt"]) == (0.3, False)
    assert "edited" in refused("import", "env.yaml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seed: 1", "params/env.yaml"),
        ("decimation: 2\nsim: {dt: 0.01}", "A direct environment"),
        (ISAAC_LAB.replace("episode_length_s: 8.0", ""), "episode_length_s"),
    ],
)
def test_another_file_is_explained(refused, text, said):
    assert said in refused("import", write("env.yaml", text))


@pytest.mark.parametrize("form", ["terms: {{near: {}}}", "near: {}"])
def test_isaacs_form_of_a_term_points_to_import(refused, form):
    write(
        "conf/rewards/mine.yaml",
        form.format("{func: mdp.position_command_error_tanh, weight: 0.5}"),
    )
    assert "navsim import" in refused("train", "--config-dir", "conf", "rewards=mine")


def imported_with(**parts):
    dump = read_dump(Path(write("env.yaml", ISAAC_LAB)))
    write("env.yaml", json.dumps(merge(dump, parts)).replace("Infinity", ".inf"))
    return navsim.import_config("env.yaml")


def ends_in(key, weight):
    return {"func": "m:is_terminated_term", "weight": weight, "params": {"term_keys": key}}


def test_what_navsim_cannot_tell_apart_is_left_to_fill():
    hazard = {"resampling_time_range": [8, 8], "ranges": {"pos_x": [0, 1], "pos_y": [0, 1]}}
    avoid = {"func": "m:position_command_error_tanh", "weight": -1, "params": {"command_name": "a"}}
    found = imported_with(
        commands={"a": hazard},
        terminations={"arm": {"func": "m:illegal_contact"}},
        rewards={"avoid": avoid, "one": ends_in("arm", -5), "both": ends_in("arm|bumped", -5)},
    )
    assert found["to_fill"] == ["rewards.terms.avoid.expr", "rewards.terms.one.expr"]


def test_a_penalised_ending_is_no_success_and_a_box_is_not_the_robot():
    def reset(name, end):
        params = {"asset_cfg": {"name": name}, "pose_range": {"x": [0, end]}}
        return {"func": "m:reset_root_state_uniform", "params": params}

    found = imported_with(
        scene={"robot": {"init_state": {"pos": [-5, 1, 0.5]}}},
        events={"robot": reset("robot", 2), "box": reset("box", 9)},
        terminations={
            "goal_reached": {"func": "m:near", "params": {"threshold": 0.3}},
            "edge_reached": {"func": "m:near", "params": {"threshold": 15}},
        },
        rewards={"lost": ends_in("edge_reached", -300)},
    )
    assert found["to_fill"] == ["task.failures.ends_edge_reached"]
    assert "arrival is coming within 0.3 m" in found["assumed"]
    assert "the robot starts at x [-5.0, -3.0], y [1.0, 1.0]" in found["mapped"]


RING = {
    "max_distance": 4.0,
    "offset": {"pos": [0.1, 0, 0.3]},
    "pattern_cfg": {"channels": 1, "horizontal_fov_range": [-90, 90], "horizontal_res": 5},
}
POSTS = {"num_obstacles": 50, "obstacle_width_range": [0.3, 0.6]}
GENERATOR = {"size": [20, 20], "sub_terrains": {"posts": POSTS}}
CRATE = {"func": "m:spawn_cuboid", "size": [2, 1, 1], "collision_props": {}}
TURNED = [math.cos(0.25), 0, 0, math.sin(0.25)]
FURNISHED = {
    "scene": {
        "num_envs": 4096,
        "terrain": {"terrain_type": "generator", "terrain_generator": GENERATOR},
        "ring": RING,
        "crate": {"spawn": CRATE, "init_state": {"pos": [5, -1, 0], "rot": TURNED}},
        "shelf": {"spawn": {"func": "m:spawn_from_usd"}},
        "heights": {"pattern_cfg": {"resolution": 0.1}},
        "camera": {"update_period": 0.1},
    },
    "observations": {
        "policy": {
            "enable_corruption": True,
            "ranges": {"func": "m:mine", "params": {"sensor_cfg": {"name": "ring"}}},
            "earlier": {"func": "m:last_action", "noise": {"std": 0.1}},
            "tilt": {"func": "m:projected_gravity"},
            "battery": {"func": "m:charge"},
        },
        "critic": {},
    },
    "events": {
        "place": {"func": "m:reset_root_state_uniform", "params": {"pose_range": {"yaw": [1, 1]}}},
        "shove": {"func": "m:push_by_setting_velocity"},
    },
}


def test_the_lidar_the_obstacles_and_the_heading_are_mapped():
    imported_with(**FURNISHED)
    cfg = imported()
    assert cfg["robot"]["lidar"] == {
        "rays": 37,
        "range": 4,
        "field_of_view": 180,
        "offset": [0.1, 0],
    }
    assert {"lidar", "command"} <= set(cfg["task"]["observations"])
    scene = cfg["scene"]
    assert (scene["obstacles"], scene["obstacle_size"]) == (50, [0.3, 0.6])
    assert scene["bounds"] == [-10, -10, 10, 10]
    assert scene["boxes"] == [approx({"x": 5, "y": -1, "length": 2, "width": 1, "yaw": 0.5})]
    with navsim.make_env(["experiment=imported"], config_dir="conf") as env:
        assert env.reset(seed=0)[1]["yaw"] == approx(1)


def test_nothing_in_the_scene_or_the_observations_goes_unmentioned():
    found = imported_with(**FURNISHED)
    said = " ".join(found["mapped"] + found["not_planar"] + found["assumed"])
    names = "posts ring crate shelf heights camera ranges earlier tilt battery critic shove noise"
    assert [name for name in names.split() if name not in said] == []


def cuboid(size, position, rotation=(1, 0, 0, 0), **spawn):
    shape = {"func": "isaaclab.sim:spawn_cuboid", "size": size, "collision_props": {}}
    return {"spawn": shape | spawn, "init_state": {"pos": position, "rot": list(rotation)}}


def reset_of(asset, **ranges):
    params = {"asset_cfg": {"name": asset}, "pose_range": ranges}
    return {"func": "isaaclab.envs.mdp.events:reset_root_state_uniform", "params": params}


def test_only_what_stands_solid_on_the_ground_is_an_obstacle():
    others = {
        "floor": cuboid([20, 20, 0.1], [0, 0, -0.05]),
        "beam": cuboid([4, 0.2, 0.2], [0, 2, 2.5]),
        "ramp": cuboid([2, 1, 0.1], [3, 3, 0.2], (0.99, 0, 0.13, 0)),
        "ghost": cuboid([1, 1, 1], [3, 2, 0.5], collision_props={"collision_enabled": False}),
    }
    dropped = cuboid([4, 0.2, 1], [-3, 2, 2], rigid_props={})
    found = imported_with(
        scene={"wall": dropped, **others}, events={"turn": reset_of("wall", yaw=[1.5, 1.5])}
    )
    assert imported()["scene"]["boxes"] == [
        {"x": -3, "y": 2, "length": 4, "width": 0.2, "yaw": 1.5}
    ]
    assert all(f"{name} is left out" in " ".join(found["assumed"]) for name in others)


@pytest.mark.parametrize(("upright", "heading"), [((1, 0, 0, 0), math.pi), ((0, 0, 0, 1), 0)])
def test_the_order_of_a_quaternion_is_told_from_the_whole_scene(upright, heading):
    scene = {
        "rover": {"init_state": {"rot": [0, 0, 0, 1]}},
        "crate": cuboid([1, 1, 1], [3, 3, 0.5], upright),
    }
    actions = {"wheels": {"asset_name": "rover"}}
    found = imported_with(scene=scene, actions=actions, events={"go": reset_of("rover", x=[1, 2])})
    start = imported()["scene"]["start"]
    assert start["x"] == [1, 2] and list(map(abs, start["yaw"])) == approx([heading] * 2)
    assert ("(x, y, z, w)" in " ".join(found["assumed"])) == (heading == 0)


def test_a_lidar_that_cannot_be_copied_is_said_to_differ():
    turned = {"max_distance": math.inf, "offset": {"rot": [0.7071, 0, 0, 0.7071]}}
    found = imported_with(**merge(FURNISHED, {"scene": {"ring": turned}}))
    assert imported()["robot"]["lidar"]["range"] == 10
    assert "the lidar ring faces ahead, though it was turned" in found["assumed"]


def test_hydras_own_config_is_read_with_its_agent():
    dump = read_dump(Path(write("env.yaml", ISAAC_LAB)))
    agent = {"params": {"config": {"gamma": 0.97}}}
    navsim.import_config(write("config.yaml", json.dumps({"env": dump, "agent": agent})))
    assert (imported()["gamma"], imported()["task"]["dt"]) == (0.97, 0.2)


@pytest.mark.parametrize(
    ("right", "wrong", "key"),
    [
        ("decimation: 40", "decimation: 0", "decimation is 0"),
        ("decimation: 40", "decimation: .inf", "decimation is inf"),
        ("decimation: 40", "decimation: '40'", "decimation is '40'"),
        ("decimation: 40", "decimation: 4000", "decimation times sim.dt"),
        ("dt: 0.005", "dt: -1", "sim.dt is -1"),
        ("episode_length_s: 8.0", "episode_length_s: .inf", "episode_length_s is inf"),
        ("weight: 0.5", "weight: '0.5'", "rewards.near.weight"),
        ("std: 2.0", "std: 0", "std in position_command_error_tanh"),
        ("[-3.0, 3.0]", "[-3.0, .nan]", "commands.pose.ranges.pos_x"),
    ],
)
def test_a_faulty_number_is_named(refused, right, wrong, key):
    assert key in refused("import", write("env.yaml", ISAAC_LAB.replace(right, wrong)))
