"""Builds the experiment, and keeps an account of each choice."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from navsim import ConfigError, Imported

from .dump import Table, entries, number, positive
from .functions import HINTS, Function
from .senses import Senses
from .surroundings import Surroundings

MISSING = "???"  # Hydra's mark for a value that must be given
SUCCESS_WORDS = re.compile(r"reach|success|arriv|at_goal")
LIMIT_WORDS = re.compile(r"max|limit|bound|far|time|fail|not_|unreach")
STEERING_WORDS = re.compile(r"steer|ackermann", re.IGNORECASE)
WHEEL_WORDS = re.compile(r"wheel|diff|JointVelocity", re.IGNORECASE)
RADIUS_KEYS = re.compile(r"(\w*(reach|success|goal|dist|pos)\w*_)?(threshold|radius|tolerance)")
USUAL_RADIUS = 0.5  # metres
SHORTEST_STEP, LONGEST_STEP = 0.001, 1  # seconds
MOST_STEPS = 10_000
ROBOTS = {"holonomic": "holonomic", "differential": "coco_wheeled", "ackermann": "coco_steered"}


def experiment_like(environment: Mapping[str, Any]) -> Imported:
    """Return the experiment that is most like an env.yaml, with an account of each choice."""
    return _Importer(environment).imported()


class _Importer:
    """Writes the experiment's YAML line by line, and adds each choice to the account."""

    def __init__(self, environment: Table) -> None:
        self._env = environment
        self._account = Imported(text="", mapped=[], not_planar=[], assumed=[], to_fill=[])
        self._endings: dict[str, str] = {}  # navsim's outcome for each termination
        self._radius: float | None = None  # of the termination that is arrival
        for name, term in entries(environment, "rewards"):
            number(term.get("weight"), f"rewards.{name}.weight")
        self._goal = _goal_command(environment)

    def imported(self) -> Imported:
        env = self._env
        account = self._account
        dt, steps = _clock(env)
        account.mapped.append(f"steps of {dt:g} s, and episodes of {steps:,} steps")
        failures = list(self._failure_lines())
        terms = list(self._term_lines())
        drive = self._guess_drive()
        has_heading = any("goal_heading" in line for line in terms)
        senses = Senses(env, self._goal, account)
        surroundings = Surroundings(env, self._goal, account)
        is_scaled = json.dumps(env.get("scale_rewards_by_dt", True))
        if failures:
            failures.insert(0, "  failures:")
        lines = [
            "# @package _global_",
            "# Imported from an Isaac Lab or mjlab run.",
            "defaults:",
            "  - override /sim: fast",
            f"  - override /robot: {ROBOTS[drive]}",
            "  - override /scene: layout",
            "  - override /rewards: null",
            "",
            *self._gamma_lines(),
            "task:",
            f"  dt: {dt:.10f}".rstrip("0").rstrip("."),
            f"  max_steps: {steps}",
            *self._rule_lines(has_heading),
            *senses.task_lines(drive, has_heading),
            *failures,
            *senses.robot_lines(),
            *surroundings.lines(has_heading),
            "rewards:",
            f"  scale_by_dt: {is_scaled} # as it was there, for every term",
            "  terms:",
            *terms,
        ]
        for name, _ in entries(env, "curriculum"):
            account.assumed.append(f"the curriculum {name} is left out")
        if env.get("is_finite_horizon"):
            account.assumed.append("the learner looks past the time limit, though there it did not")
        notes = [f"# No planar meaning: {line}" for line in account.not_planar]
        notes += [f"# Assumed: {line}" for line in account.assumed]
        return replace(account, text="\n".join([*lines, "", *notes, ""]))

    def _failure_lines(self) -> Iterator[str]:
        """Map each termination to an outcome. Yield a line for each that the user must write."""
        account = self._account
        for name, term in entries(self._env, "terminations"):
            function = Function.of(term)
            if term.get("time_out"):
                if function.name != "time_out":
                    account.assumed.append(f"the time-out {name}, {function}, is left out")
            elif not function.is_planar:
                account.not_planar.append(f"the termination {name}: {function}")
            elif function.name == "illegal_contact":
                self._endings[name] = "collision"
                account.mapped.append(f"the termination {name}: a collision")
            elif self._arrivals() == [name]:
                self._endings[name] = "success"
                self._radius = _radius_in(function.params)
                account.assumed.append(
                    f"the termination {name}, {function}, is arrival at one goal"
                )
            else:
                key = f"ends_{name}"[:48]
                self._endings[name] = key
                account.to_fill.append(f"task.failures.{key}")
                yield f"    {key}: {MISSING} # the condition of {function}; or delete this line"

    def _arrivals(self) -> list[str]:
        """Return the terminations that sound like success, and that no term penalises."""
        terminations = {
            name: term
            for name, term in entries(self._env, "terminations")
            if not term.get("time_out")
        }
        penalised = self._penalised(list(terminations))
        arrivals = []
        for name, term in terminations.items():
            words = f"{name} {Function.of(term).name}"
            sounds_like_success = SUCCESS_WORDS.search(words) and not LIMIT_WORDS.search(words)
            if sounds_like_success and name not in penalised:
                arrivals.append(name)
        return arrivals

    def _penalised(self, terminations: list[str]) -> set[str]:
        """Return the terminations that a penalty singles out. One on all of them does not count."""
        rewards = entries(self._env, "rewards")
        penalties = [Function.of(term) for _, term in rewards if term["weight"] < 0]
        penalised: set[str] = set()
        for penalty in penalties:
            chosen = penalty.chosen_from(terminations)
            if len(chosen) < len(terminations):
                penalised.update(chosen)
        return penalised

    def _term_lines(self) -> Iterator[str]:
        """Yield each reward term: with its formula, or with a blank for the user to fill."""
        account = self._account
        for name, term in entries(self._env, "rewards"):
            function = Function.of(term)
            weight = float(term["weight"])
            if not function.is_planar:
                account.not_planar.append(f"the term {name}, at {weight:g}: {function}")
                continue
            formula = function.formula(self._endings, self._goal)
            if formula:
                account.mapped.append(f"the term {name}, at {weight:g}: {formula}")
                if not function.is_stock:
                    account.assumed.append(f"{function} is the stock function of that name")
                if "action" in formula:
                    account.assumed.append(f"the action in {name} is navsim's command to the drive")
                yield f'    "{name}": {{expr: "{formula}", weight: {weight!r}}}'
            else:
                account.to_fill.append(f"rewards.terms.{name}.expr")
                hint = f" Perhaps: {HINTS[function.name]}" if function.name in HINTS else ""
                yield f"    # {function}. Write its formula, or delete this term.{hint}"
                yield f'    "{name}":\n      expr: {MISSING}\n      weight: {weight!r}'

    def _rule_lines(self, has_heading: bool) -> Iterator[str]:
        """Yield the task's keys that say what counts as arrival, and what ends an episode."""
        assumed = self._account.assumed
        outcomes = self._endings.values()
        radius = self._arrival_radius()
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

    def _arrival_radius(self) -> float:
        """Return the radius of the arrival termination, or else of a command, or else the usual."""
        if self._radius:
            return self._radius
        for _, command in entries(self._env, "commands"):
            radius = _radius_in(command)
            if radius:
                return radius
        return USUAL_RADIUS

    def _gamma_lines(self) -> Iterator[str]:
        gamma = self._env.get("gamma")
        if gamma is None:
            self._account.assumed.append("gamma is 0.99, since no agent's config says otherwise")
        else:
            gamma = positive(gamma, "the agent's gamma")
            self._account.mapped.append(f"gamma {gamma:g}, from the agent's config")
            yield f"gamma: {gamma}"

    def _guess_drive(self) -> str:
        """Return the drive that the names and classes of the action terms suggest."""
        actions = [
            f"{name} {term.get('class_type')}" for name, term in entries(self._env, "actions")
        ]
        if any(STEERING_WORDS.search(action) for action in actions):
            drive = "ackermann"
        elif actions and all(WHEEL_WORDS.search(action) for action in actions):
            drive = "differential"
        else:
            drive = "holonomic"
        self._account.assumed.append(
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


def _goal_command(environment: Table) -> str | None:
    """Return the command that gives a position and is rewarded most."""
    position_commands = []
    for name, command in entries(environment, "commands"):
        ranges = command.get("ranges") or {}
        if {"pos_x", "pos_y"} <= ranges.keys():
            position_commands.append(name)

    def greatest_weight(command_name: str) -> float:
        weights = []
        for _, term in entries(environment, "rewards"):
            params = term.get("params") or {}
            if params.get("command_name") == command_name:
                weights.append(float(term["weight"]))
        return max(weights, default=0)

    return max(position_commands, key=greatest_weight, default=None)


def _radius_in(params: Mapping[str, Any]) -> float | None:
    """Return the first parameter whose name suggests an arrival radius, if there is one."""
    for key, value in params.items():
        if RADIUS_KEYS.fullmatch(str(key)) and isinstance(value, int | float | str):
            return positive(value, key)
    return None
