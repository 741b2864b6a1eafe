"""Builds the experiment, and keeps an account of each choice."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from navsim.env.task import Imported

from .functions import HINTS, Function

MISSING = "???"  # Hydra's mark for a value that must be given
OF_SUCCESS = re.compile(r"reach|success|arriv|at_goal")
OF_A_LIMIT = re.compile(r"max|limit|bound|far|time|fail|not_|unreach")
RADIUS_KEYS = re.compile(r"(\w*(reach|success|goal|dist|pos)\w*_)?(threshold|radius|tolerance)")
USUAL_RADIUS, USUAL_SPAN, MARGIN = 0.5, (-5.0, 5.0), 12  # metres
ROBOTS = {"holonomic": "holonomic", "differential": "coco_wheeled", "ackermann": "coco_steered"}


def experiment_like(environment: Mapping[str, Any]) -> Imported:
    return _Importer(environment).imported()


class _Importer:
    def __init__(self, environment: Mapping[str, Any]) -> None:
        self._env = environment
        self._found = Imported("", [], [], [], [])
        self._endings: dict[str, str] = {}  # navsim's outcome for each termination
        self._radius: float | None = None
        self._goal = _goal_command(environment)

    def imported(self) -> Imported:
        env, found = self._env, self._found
        sim = env["sim"]
        dt = float(env["decimation"]) * float(
            sim["mujoco"]["timestep"] if "mujoco" in sim else sim["dt"]
        )
        steps = math.ceil(float(env["episode_length_s"]) / dt - 1e-6)
        found.mapped.append(f"steps of {dt:g} s, and episodes of {steps:,} steps")
        failures, terms = list(self._terminations()), list(self._terms())
        robot, has_heading = self._robot(), any("goal_heading" in line for line in terms)
        seen = ["goal", *["goal_heading_error"] * has_heading, "forward_speed", "turn_rate"]
        seen += {"holonomic": ["lateral_speed"], "ackermann": ["steering"]}.get(robot, [])
        is_scaled = json.dumps(env.get("scale_rewards_by_dt", True))
        lines = [
            "# @package _global_",
            "# Imported from an Isaac Lab or mjlab run.",
            "defaults:",
            "  - override /sim: fast",
            f"  - override /robot: {ROBOTS[robot]}",
            "  - override /scene: layout",
            "  - override /rewards: null",
            "",
            *self._gamma(),
            "task:",
            f"  dt: {dt:.10f}".rstrip("0").rstrip("."),
            f"  max_steps: {steps}",
            *self._rules(has_heading),
            f"  observations: [{', '.join(seen)}]",
            *["  failures:"] * bool(failures),
            *failures,
            *self._scene(),
            "rewards:",
            f"  scale_by_dt: {is_scaled} # as it was there, for every term",
            "  terms:",
            *terms,
        ]
        found.assumed.extend(
            f"the curriculum {name} is left out" for name, _ in _entries(env, "curriculum")
        )
        if env.get("is_finite_horizon"):
            found.assumed.append("the learner looks past the time limit, though there it did not")
        notes = [f"# No planar meaning: {line}" for line in found.not_planar]
        notes += [f"# Assumed: {line}" for line in found.assumed]
        return replace(found, text="\n".join([*lines, "", *notes, ""]))

    def _terminations(self) -> Iterator[str]:
        found = self._found
        for name, term in _entries(self._env, "terminations"):
            function = Function.of(term)
            if term.get("time_out"):
                if function.name != "time_out":
                    found.assumed.append(f"the time-out {name}, {function}, is left out")
            elif not function.is_planar:
                found.not_planar.append(f"the termination {name}: {function}")
            elif function.name == "illegal_contact":
                self._endings[name] = "collision"
                found.mapped.append(f"the termination {name}: a collision")
            elif [name] == self._arrivals():
                self._endings[name], self._radius = "success", _radius_in(function.params)
                found.assumed.append(f"the termination {name}, {function}, is arrival at one goal")
            else:
                self._endings[name] = key = f"ends_{name}"[:48]
                found.to_fill.append(f"task.failures.{key}")
                yield f"    {key}: {MISSING} # the condition of {function}; or delete this line"

    def _arrivals(self) -> list[str]:
        """The terminations that sound like success, and that no term penalises."""
        ends = {n: own for n, own in _entries(self._env, "terminations") if not own.get("time_out")}
        penalties = [Function.of(t) for _, t in _entries(self._env, "rewards") if t["weight"] < 0]
        some = (chosen for own in penalties if len(chosen := own.chosen_from(ends)) < len(ends))
        penalised = {name for chosen in some for name in chosen}
        texts = {name: f"{name} {Function.of(term).name}" for name, term in ends.items()}
        return [
            name
            for name, text in texts.items()
            if OF_SUCCESS.search(text) and not OF_A_LIMIT.search(text) and name not in penalised
        ]

    def _terms(self) -> Iterator[str]:
        found = self._found
        for name, term in _entries(self._env, "rewards"):
            function, weight = Function.of(term), float(term["weight"])
            if not function.is_planar:
                found.not_planar.append(f"the term {name}, at {weight:g}: {function}")
            elif formula := function.formula(self._endings, self._goal):
                found.mapped.append(f"the term {name}, at {weight:g}: {formula}")
                if not function.is_stock:
                    found.assumed.append(f"{function} is the stock function of that name")
                if "action" in formula:
                    found.assumed.append(f"the action in {name} is navsim's command to the drive")
                yield f'    "{name}": {{expr: "{formula}", weight: {weight!r}}}'
            else:
                found.to_fill.append(f"rewards.terms.{name}.expr")
                hint = f" Perhaps: {HINTS[function.name]}" if function.name in HINTS else ""
                yield f"    # {function}. Write its formula, or delete this term.{hint}"
                yield f'    "{name}":\n      expr: {MISSING}\n      weight: {weight!r}'

    def _rules(self, has_heading: bool) -> Iterator[str]:
        assumed, outcomes = self._found.assumed, self._endings.values()
        of_commands = (_radius_in(command) for _, command in _entries(self._env, "commands"))
        radius = self._radius or next(filter(None, of_commands), USUAL_RADIUS)
        yield f"  arrival_radius: {radius}"
        if "success" in outcomes:
            assumed.append(f"arrival is coming within {radius:g} m")
        else:
            assumed.append(
                f"nothing ends on arrival, so success is being within {radius:g} m at the end"
            )
            yield "  on_success: continue"
        if "collision" not in outcomes:
            yield "  on_collision: continue"
        if has_heading:
            yield "  goal_heading: true\n  heading_tolerance: null"

    def _gamma(self) -> Iterator[str]:
        if (gamma := self._env.get("gamma")) is None:
            self._found.assumed.append(
                "gamma is 0.99, since no agent.yaml beside it says otherwise"
            )
        else:
            self._found.mapped.append(f"gamma {float(gamma):g}, from agent.yaml")
            yield f"gamma: {float(gamma)}"

    def _robot(self) -> str:
        actions = [
            f"{name} {term.get('class_type')}" for name, term in _entries(self._env, "actions")
        ]
        drive = "holonomic"
        if re.search(r"steer|ackermann", " ".join(actions), re.IGNORECASE):
            drive = "ackermann"
        elif actions and all(
            re.search(r"wheel|diff|JointVelocity", own, re.IGNORECASE) for own in actions
        ):
            drive = "differential"
        self._found.assumed.append(
            f"the robot is {drive}, with the size and the limits of navsim's {ROBOTS[drive]}. "
            "Set robot.footprint and robot.limits to yours"
        )
        return drive

    def _start(self) -> dict[str, list[float]]:
        """The robot's initial place, and the range that its reset adds."""
        scene = self._env.get("scene") or {}
        robot = (scene.get("entities") or scene).get("robot") or {}
        place = (robot.get("init_state") or {}).get("pos") or (0, 0)
        ranges: Mapping[str, Any] = {}
        for _, term in _entries(self._env, "events"):
            params = (reset := Function.of(term)).params
            moved = (params.get("asset_cfg") or {}).get("name", "robot")
            if reset.name == "reset_root_state_uniform" and moved == "robot":
                ranges = params["pose_range"]
        start = {
            axis: [offset + end for end in _span(ranges.get(axis, (0, 0)))]
            for axis, offset in zip("xy", place, strict=False)
        }
        lines = self._found.mapped if ranges else self._found.assumed
        lines.append(f"the robot starts at x {start['x']}, y {start['y']}")
        return start

    def _scene(self) -> Iterator[str]:
        found = self._found
        start, goal = self._start(), None
        for name, command in _entries(self._env, "commands"):
            if name == self._goal:
                goal = {axis: _span(command["ranges"][f"pos_{axis}"]) for axis in "xy"}
                if command.get("simple_heading"):
                    found.assumed.append(f"a goal has any heading, though {name} faced it outwards")
                found.mapped.append(f"the command {name}: goals at x {goal['x']}, y {goal['y']}")
                if min(command["resampling_time_range"]) < self._env["episode_length_s"]:
                    found.assumed.append(f"each episode has one goal, though {name} drew new ones")
            else:
                found.assumed.append(f"the command {name} is left out")
        if goal is None:
            goal = {axis: list(USUAL_SPAN) for axis in "xy"}
            found.assumed.append(
                f"goals lie at x and y from {USUAL_SPAN[0]:g} to {USUAL_SPAN[1]:g} m"
            )
        edge = MARGIN + max(
            abs(end) for own in (start, goal) for span in own.values() for end in span
        )
        found.assumed.append(
            f"open ground, with walls {edge:g} m off. Add any obstacles under scene"
        )
        found.assumed.append(
            "the policy sees the goal and its own speeds, and starts at any heading"
        )
        yield f"scene:\n  bounds: {[-edge, -edge, edge, edge]}"
        yield f"  start: {json.dumps(start)}\n  goal: {json.dumps(goal)}\n  waypoints: false"


def _entries(
    environment: Mapping[str, Any], manager: str
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """A manager's terms, without those that are switched off, under names that navsim takes."""
    taken: set[str] = set()
    for given, term in (environment.get(manager) or {}).items():
        if isinstance(term, dict):
            name = re.sub(r"\W|^(?=\d)", "_", str(given), flags=re.ASCII)[:44]
            name += f"_{len(taken)}" * (name in taken)
            taken.add(name)
            yield name, term


def _goal_command(environment: Mapping[str, Any]) -> str | None:
    """Of the commands that give a place, the one that is rewarded most."""
    commands = _entries(environment, "commands")
    places = [n for n, own in commands if {"pos_x", "pos_y"} <= (own.get("ranges") or {}).keys()]

    def rewarded(name: str) -> float:
        terms = (term for _, term in _entries(environment, "rewards"))
        own = (t for t in terms if (t.get("params") or {}).get("command_name") == name)
        return max((float(term["weight"]) for term in own), default=0)

    return max(places, key=rewarded, default=None)


def _radius_in(params: Mapping[str, Any]) -> float | None:
    found = (value for key, value in params.items() if RADIUS_KEYS.fullmatch(str(key)))
    return next((float(value) for value in found if isinstance(value, int | float)), None)


def _span(ends: Any) -> list[float]:
    return sorted(float(end) for end in ends)
