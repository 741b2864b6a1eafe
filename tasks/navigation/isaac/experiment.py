"""Builds the experiment, and keeps an account of each choice."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from navsim import ConfigError, Imported

from .dump import entries, number, positive
from .functions import HINTS, Function
from .senses import Senses
from .surroundings import Surroundings

MISSING = "???"  # Hydra's mark for a value that must be given
OF_SUCCESS = re.compile(r"reach|success|arriv|at_goal")
OF_A_LIMIT = re.compile(r"max|limit|bound|far|time|fail|not_|unreach")
RADIUS_KEYS = re.compile(r"(\w*(reach|success|goal|dist|pos)\w*_)?(threshold|radius|tolerance)")
USUAL_RADIUS = 0.5  # metres
SHORTEST_STEP, LONGEST_STEP = 0.001, 1  # seconds
MOST_STEPS = 10_000
ROBOTS = {"holonomic": "holonomic", "differential": "coco_wheeled", "ackermann": "coco_steered"}


def experiment_like(environment: Mapping[str, Any]) -> Imported:
    return _Importer(environment).imported()


class _Importer:
    def __init__(self, environment: Mapping[str, Any]) -> None:
        self._env = environment
        self._found = Imported("", [], [], [], [])
        self._endings: dict[str, str] = {}  # navsim's outcome for each termination
        self._radius: float | None = None
        for name, term in entries(environment, "rewards"):
            number(term.get("weight"), f"rewards.{name}.weight")
        self._goal = _goal_command(environment)

    def imported(self) -> Imported:
        env = self._env
        found = self._found
        dt, steps = _clock(env)
        found.mapped.append(f"steps of {dt:g} s, and episodes of {steps:,} steps")
        failures = list(self._terminations())
        terms = list(self._terms())
        robot = self._robot()
        has_heading = any("goal_heading" in line for line in terms)
        senses = Senses(env, self._goal, found)
        surroundings = Surroundings(env, self._goal, found)
        is_scaled = json.dumps(env.get("scale_rewards_by_dt", True))
        if failures:
            failures.insert(0, "  failures:")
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
            *senses.task_lines(robot, has_heading),
            *failures,
            *senses.robot_lines(),
            *surroundings.lines(has_heading),
            "rewards:",
            f"  scale_by_dt: {is_scaled} # as it was there, for every term",
            "  terms:",
            *terms,
        ]
        found.assumed.extend(
            f"the curriculum {name} is left out" for name, _ in entries(env, "curriculum")
        )
        if env.get("is_finite_horizon"):
            found.assumed.append("the learner looks past the time limit, though there it did not")
        notes = [f"# No planar meaning: {line}" for line in found.not_planar]
        notes += [f"# Assumed: {line}" for line in found.assumed]
        return replace(found, text="\n".join([*lines, "", *notes, ""]))

    def _terminations(self) -> Iterator[str]:
        found = self._found
        for name, term in entries(self._env, "terminations"):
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
        """Return the terminations that sound like success, and that no term penalises."""
        ends = {
            n: ending
            for n, ending in entries(self._env, "terminations")
            if not ending.get("time_out")
        }
        penalties = [Function.of(t) for _, t in entries(self._env, "rewards") if t["weight"] < 0]
        some = (
            chosen for penalty in penalties if len(chosen := penalty.chosen_from(ends)) < len(ends)
        )
        penalised = {name for chosen in some for name in chosen}
        texts = {name: f"{name} {Function.of(term).name}" for name, term in ends.items()}
        return [
            name
            for name, text in texts.items()
            if OF_SUCCESS.search(text) and not OF_A_LIMIT.search(text) and name not in penalised
        ]

    def _terms(self) -> Iterator[str]:
        found = self._found
        for name, term in entries(self._env, "rewards"):
            function = Function.of(term)
            weight = float(term["weight"])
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
        assumed = self._found.assumed
        outcomes = self._endings.values()
        of_commands = (_radius_in(command) for _, command in entries(self._env, "commands"))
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
        gamma = self._env.get("gamma")
        if gamma is None:
            self._found.assumed.append("gamma is 0.99, since no agent's config says otherwise")
        else:
            gamma = positive(gamma, "the agent's gamma")
            self._found.mapped.append(f"gamma {gamma:g}, from the agent's config")
            yield f"gamma: {gamma}"

    def _robot(self) -> str:
        actions = [
            f"{name} {term.get('class_type')}" for name, term in entries(self._env, "actions")
        ]
        drive = "holonomic"
        if re.search(r"steer|ackermann", " ".join(actions), re.IGNORECASE):
            drive = "ackermann"
        elif actions and all(
            re.search(r"wheel|diff|JointVelocity", action, re.IGNORECASE) for action in actions
        ):
            drive = "differential"
        self._found.assumed.append(
            f"the robot is {drive}, with the size and the limits of navsim's {ROBOTS[drive]}. "
            "Set robot.footprint and robot.limits to yours"
        )
        return drive


def _clock(environment: Mapping[str, Any]) -> tuple[float, int]:
    """Return the control period, and the steps of an episode."""
    sim = environment["sim"]
    if "mujoco" in sim:
        key = "sim.mujoco.timestep"
        tick = sim["mujoco"].get("timestep")
    else:
        key = "sim.dt"
        tick = sim.get("dt")
    dt = positive(environment["decimation"], "decimation") * positive(tick, key)
    if not SHORTEST_STEP <= dt <= LONGEST_STEP:
        raise ConfigError(
            f"decimation times {key} is {dt:g} s. Make it {SHORTEST_STEP} to {LONGEST_STEP} s."
        )
    duration = positive(environment.get("episode_length_s"), "episode_length_s")
    if duration / dt > MOST_STEPS:
        raise ConfigError(f"episode_length_s is over {MOST_STEPS:,} steps. Shorten it.")
    return dt, max(math.ceil(duration / dt - 1e-6), 1)


def _goal_command(environment: Mapping[str, Any]) -> str | None:
    """Return the command that gives a place and is rewarded most."""
    commands = entries(environment, "commands")
    places = [
        n for n, command in commands if {"pos_x", "pos_y"} <= (command.get("ranges") or {}).keys()
    ]

    def rewarded(name: str) -> float:
        terms = (term for _, term in entries(environment, "rewards"))
        readers = (t for t in terms if (t.get("params") or {}).get("command_name") == name)
        return max((float(term["weight"]) for term in readers), default=0)

    return max(places, key=rewarded, default=None)


def _radius_in(params: Mapping[str, Any]) -> float | None:
    for key, value in params.items():
        if RADIUS_KEYS.fullmatch(str(key)) and isinstance(value, int | float | str):
            return positive(value, key)
    return None
