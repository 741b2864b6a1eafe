"""The scene of an imported experiment: its start, its goals and its obstacles."""

import json
import math
from collections.abc import Iterator
from typing import Any

from navsim import Imported

from .dump import Table, asset_named_by, entries, numbers, one_line, positive, scene_parts, span
from .functions import Function
from .poses import Pose, Poses
from .senses import is_sensor

USUAL_SPAN = (-5.0, 5.0)  # metres, of goals
# Metres from the furthest start, goal or shape to the walls.
OPEN_MARGIN = 12
CLUTTERED_MARGIN = 2
MOST_OBSTACLES = 1000
GROUND = 0.02  # metres: the greatest height of a floor
HEADROOM = 0.2  # metres: the greatest height of an obstacle's base
ROUND_SHAPES = ("cylinder", "sphere", "cone", "capsule")

Region = dict[str, list[float]]


class Surroundings:
    """Builds the keys under `scene`, and adds a line to `account` for each thing in the dump."""

    def __init__(self, environment: Table, goal: str | None, account: Imported) -> None:
        self._environment = environment
        self._goal_command = goal
        self._account = account
        self._parts = scene_parts(environment)
        self._poses = Poses(environment)
        self._robot = _robot_name(environment)
        self._resets = self._reset_ranges()
        self._boxes: list[dict[str, float]] = []
        self._cylinders: list[dict[str, float]] = []
        self._scattered_sizes: list[float] = []  # of the assets that each reset moves
        self._terrain_counts: list[float] = []  # obstacles on a tile, for each kind of tile
        self._terrain_sizes: list[float] = []
        self._tile = [0.0, 0.0]

    def lines(self, has_heading: bool) -> Iterator[str]:
        """Yield the experiment's `scene`, as lines of YAML."""
        start = self._start()
        goal = self._goal(has_heading)
        for name, part in self._parts.items():
            if "terrain_type" in part:
                self._add_terrain(name, part)
            elif name != self._robot and not is_sensor(part):
                self._add_asset(name, part)
        if self._poses.assumes_w_last:
            self._account.assumed.append("rotations are (x, y, z, w), as in Isaac Lab 3")
        bounds = self._bounds(start, goal)
        settings = {"bounds": bounds, "start": start, "goal": goal, "waypoints": False}
        settings |= self._obstacles(bounds)
        yield "scene:"
        for key, value in settings.items():
            yield f"  {key}: {json.dumps(value)}"

    def _reset_ranges(self) -> dict[str, Region]:
        """Return by asset the ranges that its reset adds to its pose."""
        resets = {}
        for name, term in entries(self._environment, "events"):
            event = Function.of(term)
            asset = asset_named_by(event.params, "asset_cfg") or "robot"
            is_known = asset == self._robot or asset in self._parts
            if event.name != "reset_root_state_uniform" or not is_known:
                self._account.assumed.append(f"the event {name} is left out")
                continue
            ranges = event.params["pose_range"]
            resets[asset] = {
                axis: span(ranges.get(axis, (0, 0)), f"events.{name}.params.pose_range.{axis}")
                for axis in ("x", "y", "yaw")
            }
            velocities = (event.params.get("velocity_range") or {}).values()
            if any(any(ends) for ends in velocities):
                self._account.assumed.append(f"{asset} starts at rest, though {name} set it moving")
        return resets

    def _start(self) -> Region:
        """Return the ranges of x, y and yaw in which the robot starts."""
        robot = self._parts.get(self._robot, {})
        pose = self._poses.read(robot.get("init_state"), f"scene.{self._robot}.init_state")
        ranges = self._resets.get(self._robot, {})
        start = {}
        for axis, initial in (("x", pose.x), ("y", pose.y), ("yaw", pose.yaw)):
            low, high = ranges.get(axis, (0.0, 0.0))
            start[axis] = [initial + low, initial + high]
        start["yaw"] = _within_a_turn(start["yaw"])
        lines = self._account.mapped if ranges else self._account.assumed
        lines.append(f"the robot starts at x {start['x']}, y {start['y']}")
        lines.append(f"the robot starts with a heading of {start['yaw']} rad")
        return start

    def _goal(self, has_heading: bool) -> Region:
        """Return the ranges in which goals are drawn."""
        account = self._account
        commands = dict(entries(self._environment, "commands"))
        for other in commands:
            if other != self._goal_command:
                account.assumed.append(f"the command {other} is left out")
        name = self._goal_command
        if name is None:
            low, high = USUAL_SPAN
            account.assumed.append(f"goals lie at x and y from {low:g} to {high:g} m")
            return {"x": [low, high], "y": [low, high]}
        command = commands[name]
        key = f"commands.{name}"
        ranges = command["ranges"]
        goal = {axis: span(ranges[f"pos_{axis}"], f"{key}.ranges.pos_{axis}") for axis in "xy"}
        account.mapped.append(f"the command {name}: goals at x {goal['x']}, y {goal['y']}")
        if command.get("simple_heading"):
            account.assumed.append(f"a goal has any heading, though {name} faced it outwards")
        elif has_heading and ranges.get("heading"):
            goal["yaw"] = _within_a_turn(span(ranges["heading"], f"{key}.ranges.heading"))
            account.mapped.append(f"the command {name}: headings of {goal['yaw']} rad")
        soonest, _ = span(command["resampling_time_range"], f"{key}.resampling_time_range")
        if soonest < self._environment["episode_length_s"]:
            account.assumed.append(f"each episode has one goal, though {name} drew new ones")
        return goal

    def _add_terrain(self, name: str, terrain: Table) -> None:
        """Note how many obstacles each kind of generated tile has, and their sizes."""
        generator = terrain.get("terrain_generator")
        if terrain["terrain_type"] == "plane":
            self._account.mapped.append(f"the terrain {name}: flat ground")
            return
        if terrain["terrain_type"] != "generator" or not generator:
            self._account.assumed.append(f"the terrain {name} is left out. Rebuild it under scene")
            return
        key = f"scene.{name}.terrain_generator"
        self._tile = [positive(side, f"{key}.size") for side in numbers(generator["size"], key)]
        sub_terrains = generator.get("sub_terrains") or {}
        for tile_name, tile in sub_terrains.items():
            kind = one_line(tile_name)
            if tile.get("proportion") == 0:
                self._account.mapped.append(f"the terrain {kind}: none, since its proportion is 0")
                continue
            count, sizes = _obstacles_on(tile, f"{key}.sub_terrains.{kind}")
            self._terrain_counts.append(count)
            self._terrain_sizes += sizes
            if count:
                self._account.mapped.append(
                    f"the terrain {kind}: {count:g} obstacles, {min(sizes):g} to {max(sizes):g} m "
                    f"across, on {self._tile[0]:g} by {self._tile[1]:g} m"
                )
            else:
                self._account.assumed.append(f"the terrain {kind} is flat, open ground")

    def _add_asset(self, name: str, asset: Table) -> None:
        """Add an asset as an obstacle, if it is a solid shape that stands on the ground."""
        spawn = asset.get("spawn") or {}
        key = f"scene.{name}"
        kind = str(spawn.get("func", "")).rpartition("spawn_")[2]
        collision = spawn.get("collision_props")
        is_solid = collision is not None and collision.get("collision_enabled") is not False
        if kind in ("light", "ground_plane"):
            self._account.not_planar.append(f"the scene's {name}")
            return
        if not (is_solid and kind in ("cuboid", *ROUND_SHAPES)):
            self._account.assumed.append(
                f"the scene's {name} is left out. If it is an obstacle, add it under scene"
            )
            return
        pose = self._poses.read(asset.get("init_state"), f"{key}.init_state")
        reason = _why_no_obstacle(spawn, pose, f"{key}.spawn")
        if reason:
            self._account.assumed.append(
                f"the scene's {name} is left out, since it {reason}. If it is an obstacle, add it "
                "under scene"
            )
            return
        self._add_obstacle(name, kind, spawn, pose)

    def _add_obstacle(self, name: str, kind: str, spawn: Table, pose: Pose) -> None:
        """Add a box or a cylinder at its place. One that resets move about is scattered instead."""
        key = f"scene.{name}"
        ranges = self._resets.get(name, {})
        shift = {axis: ranges.get(axis, [0])[0] for axis in ("x", "y", "yaw")}
        if kind == "cuboid":
            length, width, *_ = numbers(spawn["size"], f"{key}.spawn.size")
            shape = {"length": length, "width": width, "yaw": pose.yaw + shift["yaw"]}
            size = max(length, width)
        else:
            radius = positive(spawn["radius"], f"{key}.spawn.radius")
            shape = {"radius": radius}
            size = 2 * radius
        if any(low < high for low, high in ranges.values()):
            self._scattered_sizes.append(size)
            self._account.assumed.append(f"{name} is an obstacle that may lie anywhere")
            return
        place = {"x": pose.x + shift["x"], "y": pose.y + shift["y"]}
        if kind == "cuboid":
            self._boxes.append(place | shape)
        else:
            self._cylinders.append(place | shape)
        self._account.mapped.append(f"the obstacle {name}, at x {place['x']:g}, y {place['y']:g}")

    def _bounds(self, start: Region, goal: Region) -> list[float]:
        """Return the left, bottom, right and top of walls that enclose everything."""
        coordinates = start["x"] + start["y"] + goal["x"] + goal["y"]
        for shape in self._boxes + self._cylinders:
            coordinates += [shape["x"], shape["y"]]
        furthest = max(map(abs, coordinates))
        if self._scattered_sizes or self._terrain_sizes:
            x = max(furthest + CLUTTERED_MARGIN, self._tile[0] / 2)
            y = max(furthest + CLUTTERED_MARGIN, self._tile[1] / 2)
        else:
            x = y = furthest + OPEN_MARGIN
        self._account.assumed.append(
            f"walls enclose x from {-x:g} to {x:g}, y from {-y:g} to {y:g}"
        )
        return [-x, -y, x, y]

    def _obstacles(self, bounds: list[float]) -> dict[str, Any]:
        """Return the scene's keys for its fixed and its scattered obstacles."""
        settings: dict[str, Any] = {"boxes": self._boxes, "cylinders": self._cylinders}
        sizes = [*self._scattered_sizes, *self._terrain_sizes]
        if sizes:
            counts = self._terrain_counts_within(bounds)
            scattered = len(self._scattered_sizes)
            low = min(min(counts, default=0) + scattered, MOST_OBSTACLES)
            high = min(max(counts, default=0) + scattered, MOST_OBSTACLES)
            settings["obstacles"] = low if low == high else [low, high]
            settings["obstacle_size"] = [min(sizes), max(sizes)]
            self._account.assumed.append(
                "scattered obstacles are boxes and cylinders that do not overlap, too tall to cross"
            )
        elif not (self._boxes or self._cylinders):
            self._account.assumed.append("open ground. Add any obstacles under scene")
        return {key: value for key, value in settings.items() if value}

    def _terrain_counts_within(self, bounds: list[float]) -> list[int]:
        """Return for each kind of tile how many obstacles fill the bounds, at the same density."""
        _, _, right, top = bounds
        tile_area = math.prod(self._tile[:2]) or 1  # it is 0 where no terrain is generated
        tiles = 4 * right * top / tile_area
        return [round(count * tiles) for count in self._terrain_counts]


def _robot_name(environment: Table) -> str:
    """Return the name of the asset that the actions drive."""
    for _, action in entries(environment, "actions"):
        name = action.get("asset_name") or action.get("entity_name")
        if name:
            return one_line(name)
    return "robot"


def _why_no_obstacle(spawn: Table, pose: Pose, key: str) -> str:
    """Return why a solid shape does not stand upright on the ground, or "" if it does."""
    if not pose.is_upright or spawn.get("axis", "Z") != "Z":
        return "is not upright"
    if "size" in spawn:
        height = numbers(spawn["size"], f"{key}.size", least=3)[2]
    elif "height" in spawn:
        height = positive(spawn["height"], f"{key}.height")
    else:
        height = 2 * positive(spawn["radius"], f"{key}.radius")
    if pose.z + height / 2 <= GROUND:
        return "is level with the ground"
    body = spawn.get("rigid_props")
    falls = body is not None and not (body.get("kinematic_enabled") or body.get("disable_gravity"))
    base = pose.z - height / 2
    if base > HEADROOM and not falls:
        return f"hangs {base:g} m above the ground"
    return ""


def _obstacles_on(tile: Table, key: str) -> tuple[float, list[float]]:
    """Return how many obstacles a kind of tile has, and their sizes. Other ground has none."""
    if tile.get("num_obstacles") and "obstacle_width_range" in tile:
        count = positive(tile["num_obstacles"], f"{key}.num_obstacles")
        return count, span(tile["obstacle_width_range"], f"{key}.obstacle_width_range")
    hardest = tile.get("object_params_end")
    key = f"{key}.object_params_end"
    if hardest and "repeated_objects" in str(tile.get("function")):
        count = positive(hardest["num_objects"], f"{key}.num_objects")
        if "size" in hardest:
            return count, numbers(hardest["size"], f"{key}.size")[:2]
        return count, [2 * positive(hardest["radius"], f"{key}.radius")]
    return 0, []


def _within_a_turn(angles: list[float]) -> list[float]:
    """Return the same range of headings, with neither end beyond a whole turn from 0."""
    low, high = angles
    if high - low >= math.tau:
        return [-math.pi, math.pi]
    turns = round((low + high) / 2 / math.tau)
    return [low - turns * math.tau, high - turns * math.tau]
