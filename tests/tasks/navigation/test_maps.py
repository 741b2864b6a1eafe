import math
import shlex
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, TINY, compose, env_of, needs_data, read, write
from navigation_fixtures import MAP_YAML, room_map, room_pixels
from PIL import Image
from pytest import approx

from navsim import ConfigError, Setup
from navsim_tasks.navigation.geometry.planning import length_of, points_along
from navsim_tasks.navigation.geometry.shapes import distances
from navsim_tasks.navigation.scenes.occupancy import FREE, OCCUPIED, UNKNOWN, read_map

MAP = ["scene=map", "scene.path=room.yaml"]


def counts(path):
    return np.bincount(read_map(Path(path)).cells.ravel(), minlength=3).tolist()


@pytest.mark.slow
@needs_data
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("depot", [170_587, 5_947, 8_894]),
        ("tb3_sandbox", [7_903, 870, 138_683]),
        ("stata_basement", [310_278, 18_384, 1_920_338]),
    ],
)
def test_public_maps(name, expected):
    path = DATA / "ros_maps" / f"{name}.yaml"
    assert counts(path) == expected
    task = compose("scene=map", f"scene.path={path}").task
    for seed in range(10):
        layout = task.layout(Setup("fast", 1), seed)
        assert distances(layout.shapes, *layout.start[:2]).min() > 0.35
        assert math.dist(layout.start[:2], layout.goal) > 1


def test_the_top_row_has_the_largest_y():
    cells = read_map(room_map()).cells
    assert (cells[79, 0], cells[0, 60]) == (UNKNOWN, OCCUPIED)


@pytest.mark.parametrize("yaw", [0, 0.7, 3.14])
def test_boxes_cover_exactly_what_is_not_free(yaw):
    pixels = np.random.default_rng(0).choice(np.uint8([0, 205, 254, 254]), (12, 17))
    boxes = read_map(room_map(pixels=pixels, text=MAP_YAML.replace("0.0]", f"{yaw}]"))).boxes()
    for (row, column), grey in np.ndenumerate(pixels):
        at = -1 + 2j + 0.1 * complex(column + 0.5, 11.5 - row) * np.exp(1j * yaw)
        assert (distances(boxes, at.real, at.imag).min() == 0) == (grey != 254)


@pytest.mark.parametrize(
    ("pixels", "change"),
    [
        (255 - room_pixels(), ("negate: 0", "negate: true")),
        (255 - room_pixels(), ("negate: 0", "negate: 1")),
        (np.dstack([room_pixels()] * 3), ("negate: 0", "mode: Trinary\nmade_by: slam_toolbox")),
        (room_pixels().astype(np.uint16) * 257, ("", "")),
        (
            np.uint8(np.select([room_pixels() == 0, room_pixels() == 205], [100, 255])),
            ("negate: 0", "mode: raw"),
        ),
        (
            np.dstack(
                [
                    room_pixels() | 254 * (room_pixels() > 0).astype(np.uint8),
                    np.uint8(255 * (room_pixels() != 205)),
                ]
            ),
            ("", ""),
        ),
        (None, ("0.1\n", "1e-1\n")),
        (None, ("0.1\n", "'0.1'\n")),
        (None, ("room.png", ".\\room.png")),
        (None, ("image", "%YAML:1.0\n---\nimage")),
    ],
)
def test_other_ways_to_write_the_same_map(pixels, change):
    assert counts(room_map(pixels=pixels, text=MAP_YAML.replace(*change))) == [9455, 120, 25]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_map_saved_on_windows_in_an_awkward_folder(encoding):
    path = room_map("étage 2 (new)")
    path.write_bytes(f"# Büro\n{MAP_YAML}".replace("\n", "\r\n").encode(encoding))
    assert compose("scene=map", f"scene.path={path}").task.scene.occupancies[
        Path(path).resolve()
    ].origin == (-1, 2, 0)


@pytest.mark.parametrize("sim", ["pybullet", "fast"])
def test_a_given_start_and_goal_get_the_route_through_the_door(sim):
    room_map()
    with env_of(*MAP, f"sim={sim}", "scene.start=[3,4,0]", "scene.goal=[7,4]") as env:
        assert env.state["goal_distance"] == 4
        assert env.state["lidar"][0, 16].item() == approx(1.9)
        assert env.state["route_distance"].item() == approx(10.05, rel=0.03)  # tangents and arcs
        assert env.state["target_velocity"][0, 1] > 0.85
        steps = (env.step(np.array([[1, 0]])).transition for _ in range(30))
        after = next(t for t in steps if t.failure).after
    assert after["hit_wall"] == 1 and after["position"][0, 0].item() == approx(4.6, abs=0.02)


def test_drawn_ends_lie_in_one_connected_region():
    pixels = room_pixels()
    pixels[:, 30] = 0  # shuts off the leftmost 3 m
    room_map(pixels=pixels)
    task = compose(*MAP).task
    for seed in range(50):
        layout = task.layout(Setup("fast", 1), seed)
        assert min(layout.start[0], layout.goal[0]) > 2
        assert 1 < length_of(np.vstack([layout.start[:2], layout.route])) < 20


def test_a_robot_keeps_as_few_shapes_in_view_on_a_larger_map():
    def in_view(tiles):
        room_map(pixels=np.tile(room_pixels(), (tiles, tiles)))
        with env_of(*MAP, "sim=fast", "scene.start=[20,22]", "scene.goal=[21,25]") as env:
            world = env.simulation.world
            for _ in range(40):
                env.step(np.array([[1, 0.3]]), reset=False)
                everything = distances(world.layouts[0].shapes, *world.pose[0, :2]).min() - 0.3
                assert env.state["clearance"].item() == approx(max(everything, 0), abs=1e-5)
            return world.counts[0]

    assert in_view(12) == in_view(5)


@pytest.mark.parametrize(
    ("change", "more", "cause"),
    [
        (("room.png", "gone.png"), [], "gone.png does not exist"),
        (("room.png", "room.yaml"), [], "cannot be read as an image"),
        (("resolution: 0.1", "resolution: -1"), [], "resolution should be greater"),
        (("resolution: 0.1", "resolution: 0,1"), [], "resolution should be a valid number"),
        (("resolution: 0.1\n", ""), [], "resolution is missing"),
        (("resolution: 0.1", "resolution: 0.005"), [], "no room for a robot"),
        (("resolution: 0.1", "resolution: 0.02"), [], "no room for a start and a goal"),
        (("negate: 0", "negate: 1"), [], "no room for a robot"),
        (("negate: 0", "mode: fuzzy"), [], "mode should be 'trinary'"),
        ((", 0.0]", "]"), [], "origin"),
        (("", ""), ["scene.start=[5,4]"], "scene.start [5.0, 4.0] is off the map, or too near"),
        (("", ""), ["scene.goal=[50,4]"], "scene.goal [50.0, 4.0] is off the map"),
        (("", ""), ["scene.path=other.yaml"], "other.yaml is not a file"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(refused, change, more, cause):
    room_map(text=MAP_YAML.replace(*change))
    assert cause in refused("train", *MAP, *more)


def test_a_huge_map_is_refused_from_its_header(refused):
    write("room.yaml", MAP_YAML.replace("png", "pgm"))
    Path("room.pgm").write_bytes(b"P5\n100000 100\n255\n")
    assert "10,000 pixels" in refused("train", *MAP)


@pytest.mark.parametrize("ending", ["png", "pgm", "yaml"])
def test_a_damaged_map_is_read_or_refused(ending):
    rng = np.random.default_rng(0)
    room_map(text=MAP_YAML.replace("png", "pgm" if ending == "pgm" else "png"))
    Image.fromarray(room_pixels()).save("room.pgm")
    file, read_well = Path(f"room.{ending}"), 0
    clean = file.read_bytes()
    for _ in range(300):
        data = bytearray(clean[: rng.integers(len(clean))] if rng.random() < 0.2 else clean)
        for at in rng.integers(min(len(data), 120) or 1, size=rng.integers(3) if data else 0):
            data[at] = rng.choice([rng.integers(256), rng.integers(48, 58)])
        file.write_bytes(data)
        with suppress(ConfigError):
            assert np.isfinite(read_map(Path("room.yaml")).boxes()).all()
            read_well += 1
    assert 0 < read_well < 300


@pytest.mark.slow
def test_a_policy_is_evaluated_on_a_map_that_it_never_saw(cli):
    cli("train", *TINY, "out=run")
    cli("eval", "run", "scene=map", f"scene.path={room_map()}", "out=mapped")
    assert list(read("mapped/provenance.json")["files"]) == ["room.yaml", "room.png"]
    assert (
        read("mapped/result.json")["eval"]["metrics"] != read("run/result.json")["eval"]["metrics"]
    )


def starts_and_warnings(*more):
    task = compose(*MAP, *more).task
    starts = np.array([task.layout(Setup("fast", 1), seed).start[:2] for seed in range(30)])
    return starts, " ".join(task.preflight_warnings(["fast"]))


@pytest.mark.parametrize("door", [0, 254])
def test_a_room_in_a_sheet_of_unexplored_grey(door):
    pixels = np.full((200, 200), 205, np.uint8)
    pixels[68:132, 68:132] = 0
    pixels[70:130, 70:130], pixels[90:110, 68:70] = 254, door
    room_map(pixels=pixels, text=MAP_YAML.replace("0.196", "0.25"))
    for key in ([], ["scene.unexplored_is_wall=false"]):
        assert abs(starts_and_warnings(*key)[0] - (9, 12)).max() < 3.3


@pytest.mark.parametrize("grey", [205, 204])
def test_no_route_crosses_unexplored_space_unless_that_is_asked_for(grey):
    pixels = np.full((80, 120), 254, np.uint8)
    pixels[25:55, 45:75] = grey  # 3 m square about (5, 6), and under a tenth of the map
    path = room_map(pixels=pixels, text=MAP_YAML.replace("0.196", "0.25"))

    def crossings(*more):
        task = compose("scene=map", f"scene.path={path}", *more).task
        layouts = [task.layout(Setup("fast", 1), seed) for seed in range(100)]
        routes = [points_along(np.vstack([own.start[:2], own.route]), 0.05) for own in layouts]
        return sum((abs(points - (5, 6)).max(axis=1) < 1.5).any() for points in routes)

    assert crossings() == 0 and crossings("scene.unexplored_is_wall=false") > 20


def test_the_chosen_region_is_named_with_the_way_to_choose_another():
    pixels = room_pixels()
    pixels[:, 59:61] = pixels[:, 110:] = 0
    room_map(pixels=pixels)
    starts, said = starts_and_warnings()
    assert starts[:, 0].max() < 5 and "has 2 free regions" in said
    starts, said = starts_and_warnings(*shlex.split(said.rpartition(": ")[2]))
    assert starts[:, 0].min() > 5 and said == ""


@pytest.mark.parametrize(
    ("pixel", "mode", "expected"),
    [
        (128, "Trinary", UNKNOWN),
        (128, "scale", FREE),
        (60, "SCALE", OCCUPIED),
        (80, "raw", FREE),
        (100, "raw", OCCUPIED),
        (101, "raw", UNKNOWN),
        ((255, 255, 0), "trinary", FREE),
        ((0, 0, 255), "trinary", OCCUPIED),
    ],
)
def test_greys_and_colours_are_read_as_nav2_reads_them(pixel, mode, expected):
    path = room_map(pixels=np.full((4, 4, 3), pixel, np.uint8), text=f"{MAP_YAML}mode: {mode}\n")
    assert (read_map(path).cells == expected).all()


@pytest.mark.parametrize("kind", [np.int32, np.float32])
def test_a_32_bit_image_is_refused_by_name(refused, kind):
    room_map(text=MAP_YAML.replace("png", "tiff"))
    Image.fromarray(room_pixels().astype(kind)).save("room.tiff")
    assert "32 bits a pixel" in refused("train", *MAP)


def rooms(count):
    """Room k is 8 + k metres wide. All their files have the same names."""
    paths = [
        room_map(f"floor {k}", np.full((80, 80 + 10 * k), 254, np.uint8)) for k in range(count)
    ]
    return [str(path) for path in paths]


def test_of_several_maps_the_last_are_held_out():
    def widths(split, *more, unseen=False):
        task = compose("scene=map", f"scene.path=[{','.join(rooms(4))}]", *more).task
        layouts = [task.layout(Setup("fast", 1, split, unseen), seed) for seed in range(12)]
        return {round(np.ptp(layout.shapes[:, 0])) for layout in layouts}

    assert (widths("train"), widths("validation"), widths("test")) == ({8, 9, 10}, {8, 9, 10}, {11})
    assert (widths("train", "scene.holdout=0.5"), widths("test", "scene.holdout=0.5")) == (
        {8, 9},
        {10, 11},
    )
    assert widths("test", "scene.holdout=0") == widths("test", unseen=True) == {8, 9, 10, 11}


@pytest.mark.slow
def test_a_run_knows_its_maps_by_content_and_order(cli, refused):
    a, b = rooms(2)
    words = ["train", *TINY, "steps=500", "scene=map", "out=run"]
    assert "warning" not in cli(*words, f"scene.path=[{a},{b}]").err.replace(
        "warning: Training", ""
    )
    assert len(set(read("run/provenance.json")["files"].values())) == 3
    assert "another run" in refused(*words, f"scene.path=[{b},{a}]")
    assert "not a held-out test" in cli("eval", "run", f"scene.path=[{b},{a}]").err
    assert "not what the run was trained with" not in cli("report", "run").err
    room_map("floor 1")
    assert "not what the run was trained with" in cli("report", "run").err
    assert "one map twice" in refused(*words, f"scene.path=[{a},{a}]")
    assert "one map" in refused(*words, f"scene.path=[{a},{b}]", "scene.goal=[1,4]")
