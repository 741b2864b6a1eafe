"""The worlds of the Benchmark for Autonomous Robot Navigation, under its own rules."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from navsim import Array, ConfigError, Setup

from ..geometry.planning import length_of
from ..geometry.shapes import X, distances
from ..world.layout import Layout
from .scene import Constraints, Scene, register_scene
from .sdf import read_world

START = np.array([-2.25, 3.0, math.pi / 2])
GOAL = np.array([-2.25, 13.0])
BOUNDS = (-6.5, -0.5, 2.0, 14.5)
PAR_SPEED = 2.0  # m/s along the reference path
MAX_WORLDS = 2000
CHALLENGE = set(range(0, 300, 6))  # the numbers of its test worlds


@register_scene("barn")
@dataclass(frozen=True, kw_only=True)
class Barn(Scene):
    path: Path  # a folder of world_N.world or world_N.world.gz
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0.2  # the fraction of worlds kept for testing
    augment: bool = True  # in training, mirror the worlds and vary the start
    challenge_holdout: bool = False  # keep the challenge's own test worlds, if all are there

    is_benchmark = True

    def files(self) -> Sequence[Path]:
        references = (_reference_file(world) for world in self.worlds)
        return [*self.worlds, *(file for file in references if file.is_file())]

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        return self._worlds_for(setup)

    def layout(self, seed: int, constraints: Constraints) -> Layout:
        worlds = self._worlds_for(constraints.setup)
        is_validation = constraints.setup.split == "validation"
        stride = _spreading_stride(len(worlds)) if is_validation else 1
        world = worlds[seed * stride % len(worlds)]
        shapes, par_time = self._loaded[world]
        radius = constraints.robot.outer_radius
        least_room, tightest_world = self._tightest
        if least_room <= radius or constraints.arrival_radius >= math.dist(START[:2], GOAL):
            raise ConfigError(
                f"In {tightest_world} the robot would start in contact or at the goal. "
                "Use a smaller robot or task.arrival_radius."
            )
        if not (self.augment and constraints.setup.split == "train"):
            return Layout(shapes, BOUNDS, START, GOAL, par_time=par_time)
        rng = np.random.default_rng(seed)
        start = START + rng.uniform(-1, 1, 3) * (1.2, 1.0, 0.8)
        if distances(shapes, *start[:2]).min() <= radius + 0.05:
            start = START.copy()
        if rng.random() < 0.5:
            shapes = shapes.copy()
            shapes[:, X] = 2 * START[0] - shapes[:, X]
            start[0], start[2] = 2 * START[0] - start[0], math.pi - start[2]
        return Layout(shapes, BOUNDS, start, GOAL)

    def fixed_episodes(self, setup: Setup) -> int | None:
        return len(self._worlds_for(setup))

    def _worlds_for(self, setup: Setup) -> list[Path]:
        """Return the held-out worlds for the test split, and the rest for the others."""
        if setup.unseen or not self.holdout:
            return self.worlds
        training, held_out = self._halves
        return held_out if setup.split == "test" else training

    @cached_property
    def worlds(self) -> list[Path]:
        if not self.path.is_dir():
            raise ConfigError(f"scene.path {self.path} is not a folder. Give one of BARN worlds.")
        # Reversed, so that a plain file wins over its gzipped twin.
        files = sorted(self.path.iterdir(), reverse=True)
        numbered = {_number(file): file for file in files if _number(file) >= 0}
        if not 0 < len(numbered) <= MAX_WORLDS:
            raise ConfigError(
                f"{self.path} holds {len(numbered)} files named world_N.world or "
                f"world_N.world.gz. Give a folder with 1 to {MAX_WORLDS:,} of them."
            )
        return [numbered[number] for number in sorted(numbered)]

    @cached_property
    def _halves(self) -> tuple[list[Path], list[Path]]:
        """The worlds to train on, and those that are held out."""
        count = len(self.worlds)
        held = max(1, round(self.holdout * count))
        tests = {k for k, world in enumerate(self.worlds) if _number(world) in CHALLENGE}
        is_challenge = self.challenge_holdout and len(CHALLENGE) == len(tests) < count
        if held == count and not is_challenge:
            raise ConfigError(
                "scene.holdout leaves no world to train on. Lower it, or set it to 0."
            )
        # BARN is numbered by difficulty, so an even spread is a fair sample.
        chosen = tests if is_challenge else {int((k + 0.5) * count / held) for k in range(held)}
        rest = [world for index, world in enumerate(self.worlds) if index not in chosen]
        return rest, [self.worlds[index] for index in sorted(chosen)]

    @cached_property
    def _tightest(self) -> tuple[float, Path]:
        """The least room at any world's start, and that world."""
        return min(
            (distances(shapes, *START[:2]).min(), world)
            for world, (shapes, _) in self._loaded.items()
        )

    @cached_property
    def _loaded(self) -> dict[Path, tuple[Array, float | None]]:
        """Load the worlds all at once, so that a damaged world is refused before any training."""
        return {
            world: (read_world(world), _par_time(_reference_file(world))) for world in self.worlds
        }


def barn_score(success: bool, seconds: float, par_time: float) -> float:
    """Return the BARN challenge's score for one episode, from 0 to 0.5."""
    return success * par_time / min(max(seconds, 2 * par_time), 8 * par_time)


def _spreading_stride(count: int) -> int:
    """Return a step that visits each of so many worlds once, and spreads any few over them all.

    BARN is numbered by difficulty, and the audit plays only the first validation episodes.
    """
    golden = round(count * (math.sqrt(5) - 1) / 2)
    return next(stride for stride in range(golden, 2 * count) if math.gcd(stride, count) == 1)


def _number(world: Path) -> int:
    """Return the N of a file named world_N.world, or -1 for any other file."""
    match = re.fullmatch(r"world_([0-9]+)\.world(\.gz)?", world.name)
    return int(match[1]) if match else -1


def _reference_file(world: Path) -> Path:
    return world.parent / "path_files" / f"path_{_number(world)}.npy"


def _par_time(file: Path) -> float | None:
    """Return the seconds that a reference path takes, or None if there is no such file."""
    if not file.is_file():
        return None
    try:
        cells = np.array(np.load(file, mmap_mode="r"), float)
        points = 0.15 * cells + (-4.575, 5.075)  # from BARN's grid to metres
        seconds = length_of(np.vstack([START[:2], points, GOAL])) / PAR_SPEED
    except Exception:  # NumPy raises a dozen kinds for a damaged file
        seconds = math.nan
    if not math.isfinite(seconds):
        raise ConfigError(f"{file} is not a reference path, an (n, 2) array. Fetch it again.")
    return seconds
