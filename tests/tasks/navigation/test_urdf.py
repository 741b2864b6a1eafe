import hashlib
import itertools
import json
import math
import struct
import tomllib
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, TINY, compose, read, write
from navigation_fixtures import TYRE, barn_folder, joint, link, rover_urdf, staged, tricycle_urdf
from packaging.requirements import Requirement
from pytest import approx

import navsim
from navsim import ConfigError
from navsim_tasks.navigation.geometry.shapes import WALL, shapes_of

ROVER = "robot.urdf=rover.urdf"
A_TO_B = '<joint name="j{}" type="fixed"><parent link="a"/><child link="b"/></joint>'
TWICE_JOINED = (
    f'<robot name="r"><link name="a"/><link name="b"/>{A_TO_B.format(1)}{A_TO_B.format(2)}</robot>'
)
STOPS = '<limit lower="0" upper="0" effort="0" velocity="0"/></joint>'
MESH = '<mesh filename="{}" scale="0.6 0.3 0.1"/>'


def robot_of(*overrides):
    return compose(*overrides).task.robot


def warnings_of(*overrides):
    return " ".join(compose(*overrides).task.preflight_warnings(["fast"]))


def cube_stl(path, is_text=False):
    corners = list(itertools.product((-0.5, 0.5), repeat=3))
    faces = list(itertools.combinations(corners, 3))
    facets = b"".join(struct.pack("<12fH", 0, 0, 1, *sum(face, ()), 0) for face in faces)
    write(path, "solid cube\nendsolid cube\n")
    if not is_text:
        Path(path).write_bytes(bytes(80) + struct.pack("<I", len(faces)) + facets)


def test_the_presets_have_their_published_sizes():
    husky, racecar = (robot_of(f"robot={name}").drivetrain.chassis for name in ("husky", "racecar"))
    assert np.multiply(2, husky.outline) == approx([1.01, 0.69, 0], abs=0.01)
    assert np.multiply(2, racecar.outline) == approx([0.46, 0.29, 0], abs=0.01)
    assert racecar.wheelbase == approx(0.325) and 1.3 < husky.skid < 2.2
    assert warnings_of("robot=husky") == warnings_of("robot=racecar") == ""


@pytest.mark.parametrize("sim", ["sim=pybullet", "sim=fast"])
def test_a_skidding_robot_turns_as_commanded(sim):
    with staged(shapes_of(50, 50, radius=1), sim, "robot=husky") as env:
        steps = [env.step(np.array([[0.4, 0.8]])).transition for _ in range(80)]
    assert np.mean([t.after["turn_rate"].item() for t in steps[10:]]) == approx(0.8, rel=0.08)


@pytest.mark.parametrize(("wheelbase", "track"), [(0.3, 0.5), (0.46, 0.42), (0.6, 0.4)])
def test_a_robot_of_any_proportions_skids_round(wheelbase, track):
    parts = [link("base_link", 20, '<box size="0.6 0.3 0.1"/>', "0 0 0.05")]
    for k, (x, y) in enumerate(itertools.product((-wheelbase, wheelbase), (-track, track))):
        parts += joint(f"w{k}", "base_link", f"{x / 2} {y / 2} 0", "0 1 0")
        parts += link(f"w{k}_link", 1, TYRE, rpy="1.5708 0 0")
    write("rover.urdf", f'<robot name="r">{"".join(parts)}</robot>')
    skid = robot_of(ROVER).drivetrain.chassis.skid
    coulomb = 1 + (wheelbase / track) ** 2  # PyBullet's friction resists somewhat more
    assert 0.95 * coulomb < skid < 1.5 * coulomb and warnings_of(ROVER) == ""


@pytest.mark.parametrize("below", [0.0002, 0.001])
def test_rigid_casters_ahead_and_behind_get_springs_and_others_do_not(below):
    parts = [link("base_link", 8, '<box size="0.5 0.3 0.05"/>', "0 0 0.05")]
    for name, y in (("port", 0.2), ("starboard", -0.2)):
        parts += joint(name, "base_link", f"0 {y} 0", "0 1 0")
        parts += link(f"{name}_link", 1, TYRE, rpy="1.5708 0 0")
    for name, x in (("fore", 0.2), ("aft", -0.2)):
        parts += joint(name, "base_link", f"{x} 0 {-0.05 - below}")
        parts += link(f"{name}_link", 0.1, '<sphere radius="0.03"/>')
    write("rover.urdf", f'<robot name="r">{"".join(parts)}</robot>')
    assert "springs" in " ".join(robot_of(ROVER).model.notes) and warnings_of(ROVER) == ""
    write("other.urdf", rover_urdf())
    assert not robot_of("robot.urdf=other.urdf").model.is_sprung


def test_a_roller_on_the_centre_line_is_not_driven():
    write("rover.urdf", rover_urdf().replace('"swivel" type="continuous"', '"swivel" type="fixed"'))
    assert [w.joint for w in robot_of(ROVER).drivetrain.chassis.wheels] == ["port", "starboard"]


def test_a_joints_velocity_limit_holds_and_what_was_assumed_is_printed_and_saved(cli):
    # Wheels of 0.08 m, 0.2 m from the middle, at 2.75 rad/s.
    write(
        "rover.urdf",
        rover_urdf().replace("</joint>", '<limit effort="9" velocity="2.75"/></joint>'),
    )
    said = cli("train", *TINY, ROVER, "robot.limits.turn_rate=2", "out=run")
    read_there, assumed, lidar = notes = read("run/provenance.json")["model_notes"]
    assert "speed 0.22 m/s; turn_rate 1.1 rad/s" in read_there
    assert "acceleration 2 m/s²" in assumed and "speed" not in assumed and "32 rays" in lidar
    assert all(note in said.out for note in notes) and "robot.urdf_limits=false" in said.err
    assert navsim.load_policy("run").description["outputs"][0]["limit"] == approx(0.22)
    assert robot_of(ROVER, "robot.urdf_limits=false").drivetrain.limits.speed == 1


def test_a_speed_that_the_urdf_does_not_state_is_said_to_be_assumed(cli):
    write("rover.urdf", rover_urdf())
    assert "not from rover.urdf: speed 1 m/s, turn_rate 1 rad/s" in cli("train", *TINY, ROVER).out


def car_urdf():
    """Its wheelbase is 0.5 m, its track 0.4 m, and its front wheels turn by up to 0.6 rad."""
    stops = '<limit lower="-0.6" upper="0.6" effort="50" velocity="10"/>'
    parts = [link("base_link", 10, '<box size="0.7 0.3 0.1"/>', "0.25 0 0.05")]
    for side, y in (("l", 0.2), ("r", -0.2)):
        parts += joint(f"{side}_hinge", "base_link", f"0.5 {y} 0", "0 0 1", limit=stops)
        parts += link(f"{side}_hinge_link", 1)
        for name, parent, xyz in (
            (f"{side}_rear", "base", f"0 {y} 0"),
            (f"{side}_front", f"{side}_hinge", "0 0 0"),
        ):
            parts += joint(name, f"{parent}_link", xyz, "0 1 0")
            parts += link(f"{name}_link", 1, TYRE, rpy="1.5708 0 0")
    return f'<robot name="car">{"".join(parts)}</robot>'


@pytest.mark.parametrize("sim", ["sim=pybullet", "sim=fast"])
def test_the_inner_wheel_sets_the_usable_steering(sim):
    write("rover.urdf", car_urdf())
    words = [ROVER, "robot.drive=ackermann", "robot.limits.steering=0.6"]
    radius = 0.2 + 0.5 / math.tan(0.6)  # of the rear axle, with the inner wheel at its stop
    assert f"a steering of {math.atan(0.5 / radius):.4f}" in warnings_of(*words)
    with staged(shapes_of(50, 50, radius=1), sim, *words) as env:
        states = [env.step(np.array([[0.4, 1]])).final for _ in range(60)][20:]
    assert np.mean([s["forward_speed"] / s["turn_rate"] for s in states]) == approx(
        radius, rel=0.04
    )


def inertia(xx, yy, zz):
    usual = 'ixx="0.01" iyy="0.01" izz="0.01"'
    return usual, f'ixx="{xx}" iyy="{yy}" izz="{zz}"'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</joint>", '<limit lower="-3.14" upper="3.14" effort="50" velocity="99"/></joint>'),
        ("</joint>", '<limit lower="0" upper="0" effort="-1" velocity="-1"/></joint>'),
        inertia(0, 0, 0),
        inertia(0.0008, 0.0017, 0.0008),
        ('<axis xyz="0 0 1"/>', '<axis xyz="0 0 3"/>'),
        ('xyz="0 0.2 0"', 'xyz=" 0\t0.2\n  0 "'),
    ],
)
def test_what_ros_accepts_drives_as_the_plain_file_does(old, new):
    assert old in rover_urdf()
    write("rover.urdf", rover_urdf().replace(old, new))
    assert warnings_of(ROVER) == ""
    notes = " ".join(compose(ROVER).task.model_notes())
    assert ("Repaired the inertia of port_link" in notes) == ("ixx" in old)
    with staged(shapes_of(50, 50, radius=1), "sim=pybullet", ROVER) as env:
        *_, last = (env.step(np.array([[1, 0]])).final for _ in range(40))
    assert last["position"][0].tolist() == approx([3.75, 0], abs=0.08)  # 4 s, less half of 0.5 s


def test_a_slanted_axis_is_normalised():
    # Turned by 45° about x, the joint's (0, 1, -1) is the robot's y.
    slanted = joint("port", "base_link", "0 0.2 0", "0 1 -1", "0.7853982 0 0")
    slanted += link("port_link", 1, TYRE, rpy="0.7853982 0 0")
    plain = joint("port", "base_link", "0 0.2 0", "0 0 1", "-1.5708 0 0") + link(
        "port_link", 1, TYRE
    )
    write("rover.urdf", rover_urdf().replace(plain, slanted))
    assert warnings_of(ROVER) == "" and robot_of(ROVER).drivetrain.chassis.skid == approx(
        1, abs=0.1
    )


def test_geometry_and_joints_are_found_with_nothing_but_the_file():
    write("rover.urdf", rover_urdf())
    chassis = robot_of(ROVER).drivetrain.chassis
    assert chassis.outline == approx((0.3, 0.22, 0), abs=0.002)
    assert [(w.joint, w.sign) for w in chassis.wheels] == [("port", 1), ("starboard", -1)]
    assert [[w.x, w.y, w.radius] for w in chassis.wheels] == [
        approx([0.15, side, 0.08], abs=0.002) for side in (0.2, -0.2)
    ]
    assert (chassis.axle, chassis.skid) == approx((0.15, 1), abs=0.1)
    assert warnings_of(ROVER) == ""


def test_a_round_model_gets_a_round_footprint():
    write("rover.urdf", rover_urdf('<cylinder radius="0.35" length="0.1"/>'))
    assert robot_of(ROVER).outline == approx((0, 0, 0.35), abs=0.002)


@pytest.mark.parametrize("sim", ["sim=pybullet", "sim=fast"])
@pytest.mark.parametrize("drive", ["differential", "holonomic"])
def test_the_model_drives_until_its_nose_meets_a_wall(sim, drive):
    write("rover.urdf", rover_urdf())
    wall = shapes_of(0, 2.5, 9, 0.5, kind=WALL)
    with staged(wall, sim, ROVER, f"robot.drive={drive}", yaw=math.pi / 2) as env:
        ahead = np.eye(1, len(env.actions.names))
        after = next(t for _ in range(30) if (t := env.step(ahead).transition).failure).after
    assert after["position"][0].tolist() == approx([0, 1.7], abs=0.03) and after["step"] == 20


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("robot.footprint={radius:0.2}", "reaches 0.13 m beyond robot.footprint"),
        ("robot.wheel_radius=0.1", "Set robot.wheel_radius=null"),
        ("robot.track=0.25", "PyBullet turns at"),
    ],
)
def test_a_disagreement_is_warned_of(more, said):
    write("rover.urdf", rover_urdf())
    assert said in warnings_of(ROVER, more)


def test_wheels_too_weak_for_the_limits_are_warned_of_before_and_after_training(cli):
    write(
        "rover.urdf",
        rover_urdf().replace("</joint>", '<limit effort="0.2" velocity="99"/></joint>'),
    )
    assert "disagree on this robot" in cli("train", *TINY, ROVER, "out=run").err
    assert "effort limits" in " ".join(read("run/result.json")["warnings"])


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("../meshes/hull.STL", "src/rover-main/meshes/hull.STL"),
        ("..\\meshes\\hull.stl", "src/rover-main/meshes/hull.stl"),
        ("package://rover/meshes/hull.stl", "src/rover-main/meshes/hull.stl"),
        ("package://parts/hull é.stl", "src/parts/hull é.stl"),
        ("package://far/hull.stl", "install/share/far/hull.stl"),
        ("file://HERE/a%20b/hull.stl", "a b/hull.stl"),
    ],
)
def test_meshes_are_found_and_hashed(monkeypatch, name, place):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(Path("install").absolute()))
    cube_stl(place)
    mesh = MESH.format(name.replace("HERE", str(Path.cwd())))
    made = compose(f"robot.urdf={write('src/rover-main/urdf/rover.urdf', rover_urdf(mesh))}")
    assert made.task.robot.outline == approx((0.3, 0.22, 0), abs=0.003)
    assert hashlib.sha256(Path(place).read_bytes()).hexdigest() in made.hashes["files"].values()


def test_a_missing_visual_mesh_is_only_a_warning(cli):
    looks = f"<visual><geometry>{MESH.format('gone.dae')}</geometry></visual></link>"
    write("rover.urdf", rover_urdf().replace("</link>", looks))
    brief = ["sim=fast", "steps=200", "num_envs=4", "eval.episodes=1", "task.max_steps=3"]
    assert (
        "gone.dae"
        in cli("train", *brief, ROVER, "eval.video=true", "audit.enabled=false", "out=run").err
    )
    assert Path("run/video.gif").is_file()


@pytest.mark.parametrize(
    ("encoding", "change"),
    [
        ("utf-8-sig", ("\n", "\r\n")),
        ("utf-16", ("<robot", "<!-- Büro -- ${draft} -->\n<robot")),
        ("cp1252", ("<?xml", "\n<!-- © -->\n<?xml")),
        ("utf-8", ("<robot", '<robot xmlns="http://www.ros.org"')),
        ("utf-8", ("</robot>", "<gazebo><sensor:ray>$(find x)</sensor:ray></gazebo></robot>")),
    ],
)
def test_other_ways_to_save_the_same_urdf(encoding, change):
    Path("rover.urdf").write_bytes(rover_urdf().replace(*change).encode(encoding))
    assert robot_of(ROVER).outline == approx((0.3, 0.22, 0), abs=0.002)


XACRO = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="r">'
ROVER_XACRO = "robot.urdf=download/urdf/rover.urdf.xacro"


def xacro_package(more=""):
    """Its folder is not named as its package is, and a package that it includes is absent."""
    write("download/package.xml", "<package><name>rover_description</name></package>")
    sizes = (
        '<xacro:arg name="long" default="0.6"/><xacro:property name="long" value="$(arg long)"/>'
    )
    write(
        "download/urdf/sizes.xacro", f'{XACRO}{sizes}<xacro:include filename="more.xacro"/></robot>'
    )
    write(
        "download/urdf/more.xacro",
        f'{XACRO}<xacro:property name="half" value="${{long/2}}"/></robot>',
    )
    includes = "".join(
        f'<xacro:include filename="$(find {package})/urdf/sizes.xacro"/>'
        for package in ("rover_description", "some_lidar")
    )
    text = rover_urdf().replace('<robot name="rover">', XACRO + includes + more)
    write("download/urdf/rover.urdf.xacro", text.replace('size="0.6', 'size="${2*half}'))


@pytest.mark.slow
def test_xacro_is_expanded_without_ros(refused):
    xacro_package()
    assert robot_of(ROVER_XACRO).outline[0] == approx(0.3, abs=0.002)
    assert robot_of(ROVER_XACRO, "robot.xacro_args.long=0.8").outline[0] == approx(0.4, abs=0.002)
    cfg = compose(ROVER_XACRO)
    assert "includes from some_lidar" in cfg.task.model_notes()[2]
    assert [name.rpartition("/")[2] for name in cfg.hashes["files"]][1:] == [
        "sizes.xacro",
        "more.xacro",
    ]
    assert "Did you mean 'long'" in refused("train", ROVER_XACRO, "robot.xacro_args.lnog=1")
    xacro_package("""<link name="${xacro.load_yaml('$(find sizes)/all.yaml')['name']}"/>""")
    assert "sizes, which is not in" in refused("train", ROVER_XACRO)
    xacro_package("<xacro:lidar/>")
    assert "unknown macro name: xacro:lidar. It may need some_lidar" in refused(
        "train", ROVER_XACRO
    )
    xacro_package('<link name="$(arg mast)"/>')
    assert "robot.xacro_args" in refused("train", ROVER_XACRO)


@pytest.mark.slow
def test_someone_elses_xacro_is_code(cli, refused):
    xacro_package()
    cli("train", *TINY, "steps=500", ROVER_XACRO, "out=run")
    cli("eval", "run")
    origin = read("run/provenance.json")
    write("run/provenance.json", json.dumps(origin | {"signature": "another", "deployment": None}))
    assert "rover.urdf.xacro, and it is not your own run" in refused("eval", "run")
    assert "which export never does" in cli("export", "run").err
    cli("eval", "run", "--trust")


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        (
            rover_urdf(),
            "robot.joints.left=[prot]",
            "Its wheels are port, starboard, caster. Did you mean 'port'?",
        ),
        (rover_urdf(), "robot.joints={left:[starboard],right:[port]}", "Swap them"),
        (rover_urdf(), "robot.joints.left=[port]", "Name both"),
        (rover_urdf(), "robot.urdf=other.urdf", "other.urdf is not a file"),
        (tricycle_urdf().replace('"-0.8"', '"0"'), "robot.drive=ackermann", "turn both ways"),
        (
            tricycle_urdf(),
            "robot.drive=ackermann robot.joints.steering=[l]",
            "steering joints are fork",
        ),
        (tricycle_urdf(), "", "robot.drive=ackermann"),
        (rover_urdf(), "robot.drive=ackermann", "is a caster"),
        (rover_urdf(MESH.format("package://p/gone.stl")), "", "gone.stl, which was not found"),
        (rover_urdf(MESH.format("text.stl")), "", "binary STL"),
        (rover_urdf('<box size="600 300 0.1"/>'), "", "Check its units"),
        (rover_urdf("<torus/>"), "", "PyBullet says"),
        (rover_urdf().replace("</robot>", ""), "", "is not XML"),
        (rover_urdf().replace('parent link="swivel_link', 'parent link="gone'), "", "'gone'"),
        (
            rover_urdf().replace('parent link="base_footprint', 'parent link="port_link'),
            "",
            "Join it",
        ),
        (rover_urdf().replace("continuous", "floating"), "", "is floating"),
        (
            TWICE_JOINED,
            "",
            "second parent",
        ),
        (rover_urdf().replace("continuous", "fixed"), "", "lacks unsteered wheels"),
        (rover_urdf().replace("collision", "visual"), "", "no <collision>"),
        (
            rover_urdf().replace("continuous", "revolute", 2).replace("</joint>", STOPS, 3),
            "",
            "continuous",
        ),
        (rover_urdf().replace('radius="0.03"', 'radius="0.3"'), "", "touches the ground"),
        (rover_urdf().replace("</joint>", '<limit effort="1e-4"/></joint>'), "", "does not move"),
        ("<sdf><model/></sdf>", "", "is not a URDF"),
    ],
    ids=range(23),
)
def test_a_bad_urdf_is_refused_with_the_cause(refused, text, more, cause):
    write("rover.urdf", text)
    cube_stl("text.stl", is_text=True)
    assert cause in refused("train", ROVER, *more.split())


def test_a_damaged_urdf_is_read_or_refused():
    rng, clean, read_well = np.random.default_rng(0), rover_urdf().encode(), 0
    robot = robot_of(f"robot.urdf={write('rover.urdf', rover_urdf())}", "robot.track=0.4")
    for _ in range(150):
        data = bytearray(clean)
        data[rng.integers(len(data))] = rng.choice([rng.integers(256), rng.integers(48, 58), 32])
        Path("rover.urdf").write_bytes(data)
        with suppress(ConfigError):
            assert np.isfinite(replace(robot).outline).all()
            read_well += 1
    assert 0 < read_well < 150


@pytest.mark.slow
def test_a_run_records_the_model_and_knows_it_by_content(cli, refused):
    write("rover.urdf", rover_urdf())
    cli("train", *TINY, ROVER, "out=run")
    digest = hashlib.sha256(rover_urdf().encode()).hexdigest()
    assert read("run/provenance.json")["files"] == {"robot/0/rover.urdf": digest}
    write("moved/rover.urdf", rover_urdf())
    assert "is finished" in cli("train", *TINY, "robot.urdf=moved/rover.urdf", "out=run").out
    write("rover.urdf", rover_urdf().replace('mass value="8', 'mass value="9'))
    assert "rover.urdf was" in refused("train", *TINY, ROVER, "out=run")
    assert "rover.urdf is not what the run was trained with" in cli("eval", "run").err


def test_another_model_leaves_the_held_out_worlds_as_they_were(cli):
    write("rover.urdf", rover_urdf())
    cli("train", *TINY, "scene=barn", f"scene.path={barn_folder()}", "out=run")
    cli("eval", "run", ROVER, "out=again")
    assert read("again/result.json")["eval"]["episodes"] == 1


@pytest.mark.parametrize("folder", ["", "$(find some_camera)/"])
def test_an_optional_include_may_be_absent(folder):
    xacro_package(f'<xacro:include filename="{folder}extras.xacro" optional="true"/>')
    assert robot_of(ROVER_XACRO).outline[0] == approx(0.3, abs=0.002)


def test_an_argument_may_be_read_in_an_eval_alone(refused):
    xacro_package()
    sizes = Path("download/urdf/sizes.xacro")
    write(sizes, sizes.read_text().replace("$(arg long)", "$(eval long * 2)"))
    assert robot_of(ROVER_XACRO, "robot.xacro_args.long=0.4").outline[0] == approx(0.4, abs=0.002)
    assert "reads no argument wide" in refused("train", ROVER_XACRO, "robot.xacro_args.wide=1")


def test_no_xacrodoc_is_admitted_that_cannot_find_packages():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (wanted,) = (Requirement(text) for text in listed if text.startswith("xacrodoc"))
    assert "2.0.0" not in wanted.specifier and version("xacrodoc") in wanted.specifier
