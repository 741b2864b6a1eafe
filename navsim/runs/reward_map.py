"""map.npz: what a step that ends at each place of one scene would be rewarded."""

import math
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np

from navsim.common.errors import RewardError
from navsim.common.files import FORMAT, check_format, replacing
from navsim.common.log import muted
from navsim.config.run_config import RunConfig
from navsim.env.environment import Environment
from navsim.env.types import Array, Episode
from navsim.reward.config import RewardConfig
from navsim.runs.build import evaluation_env

CELLS = 48  # along a side
BATCH = 576  # cells played at once. It must divide their number
HEADINGS = (None, *(math.radians(angle) for angle in range(0, 360, 45)))  # None faces the goal
CLOSE_UP = 2.5  # its width, in widths of the region of success
FILE = "map.npz"
CLOSE = "close_up/"  # the prefix of its arrays in that file


@dataclass(frozen=True)
class Grid:
    """The reward at the centre of each cell of a rectangle."""

    bounds: Array  # left, bottom, right, top
    values: Array  # weighted, by term, speed, heading, row from the bottom, and column
    endings: Array  # by the last four: the index of the outcome with which the step ends, or -1

    @classmethod
    def of(cls, env: Environment, bounds: Array, speeds: list[float]) -> Self:
        batches = _cell_centres(bounds).reshape(-1, BATCH, 2)
        probes = [
            _probe(env, points, speed, heading)
            for points, speed, heading in product(batches, speeds, HEADINGS)
        ]
        # From (batch, speed, heading, term, point) to (term, speed, heading, row, column).
        table = np.reshape(probes, (len(batches), len(speeds), len(HEADINGS), -1, BATCH))
        table = table.transpose(3, 1, 2, 0, 4).reshape(-1, len(speeds), len(HEADINGS), CELLS, CELLS)
        return cls(bounds, values=table[:-1].astype(np.float32), endings=table[-1].astype(np.int8))


@dataclass(frozen=True)
class RewardMap:
    seed: int  # of the episode
    speeds: list[float]
    terms: list[str]
    outcomes: list[str]
    shaping: list[str]  # the terms that are potential-based, and so favour no behaviour
    scene: Grid
    close_up: Grid | None  # around the goal, where the scene's cells are too coarse

    @classmethod
    def of(cls, cfg: RunConfig, episode: Episode, env_steps: float) -> Self | None:
        """Map the reward around an episode's path, or return None if there can be no such map."""
        speeds = list(cfg.task.map_speeds())
        if not speeds:
            return None
        drawing = cfg.task.draw(episode.setup, episode.seed, episode.states)
        if not drawing:
            return None
        path = drawing.actors[:, 0, :2]  # which may end far from the goal, unless it succeeds
        bounds = drawing.around([path], margin=0.35) if episode.success else drawing.bounds

        setup = replace(episode.setup, sim=cfg.quickest_sim, num_envs=BATCH)
        with muted(), evaluation_env(cfg.for_inspection(), setup, env_steps) as env:
            env.reset(seeds=np.full(BATCH, episode.seed))
            outcomes = list(env.outcomes)
            try:
                scene = Grid.of(env, bounds, speeds)
                near_goal = _around_goal(scene, outcomes, path[-1] if episode.success else None)
                close_up = None if near_goal is None else Grid.of(env, near_goal, speeds)
            except RewardError:  # a term need not be finite where no robot could be
                return None

        terms = list(env.manager.names)
        shaping = [term for term in terms if 0 in speeds and _is_potential(cfg.reward, term)]
        return cls(episode.seed, speeds, terms, outcomes, shaping, scene, close_up)

    def shown_values(self, grid: Grid) -> Array:
        """Return the grid's values, with each shaping term's relative to standing still.

        Potential shaping pays (1 - gamma) times the distance for standing. Every policy gets the
        same from it in the end, but on a map it would look like a reward for running away.
        """
        values = grid.values.copy()
        for term in self.shaping:
            index = self.terms.index(term)
            values[index] -= grid.values[index, self.speeds.index(0)]
        return values

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self, name) for name in _LISTS} | vars(self.scene)
        if self.close_up:
            arrays |= {CLOSE + name: array for name, array in vars(self.close_up).items()}
        with replacing(folder / FILE) as file:
            np.savez_compressed(file, format=FORMAT, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        path = folder / FILE
        if not path.is_file():
            return None
        with np.load(path) as archive:
            saved = {"shaping": np.zeros(0), **archive}  # older maps do not name those terms
        check_format({"format": int(saved["format"])}, path)

        def grid(prefix: str) -> Grid:
            return Grid(*(saved[prefix + name] for name in ("bounds", "values", "endings")))

        return cls(
            **{name: saved[name].tolist() for name in _LISTS},
            scene=grid(""),
            close_up=grid(CLOSE) if f"{CLOSE}bounds" in saved else None,
        )


_LISTS = ("seed", "speeds", "terms", "outcomes", "shaping")


def _is_potential(reward: RewardConfig, term: str) -> bool:
    """Return whether a term is potential-based. A condition or a difference would undo that."""
    is_changed = term in reward.gates or term in reward.differenced
    return reward.entries[term].type == "potential" and not is_changed


def _around_goal(scene: Grid, outcomes: list[str], arrival: Array | None) -> Array | None:
    """Return a square around the cells where a step succeeds, or else around a known arrival."""
    succeeds = (scene.endings == outcomes.index("success")).any(axis=(0, 1))
    points = _cell_centres(scene.bounds)[succeeds]
    if len(points) == 0:
        if arrival is None:
            return None
        points = arrival[None]
    scene_width = np.ptp(scene.bounds.reshape(2, 2), axis=0).max()
    width = CLOSE_UP * (np.ptp(points, axis=0).max() + scene_width / CELLS)
    if width > scene_width / 1.5:  # it would show little more
        return None
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.concatenate([centre - width / 2, centre + width / 2])


def _cell_centres(bounds: Array) -> Array:
    """Return the centre of each cell, with shape (rows, columns, 2)."""
    left, bottom, right, top = bounds
    xs = np.linspace(left, right, 2 * CELLS + 1)[1::2]
    ys = np.linspace(bottom, top, 2 * CELLS + 1)[1::2]
    return np.stack(np.meshgrid(xs, ys), axis=-1)


def _probe(env: Environment, points: Array, speed: float, heading: float | None) -> Array:
    """Take a step to each point. Return a row for each weighted term, and last the outcomes."""
    t = env.simulate(env.place(points, heading, speed))
    flags = np.array([t.happened(name).numpy() for name in env.outcomes])
    ending = np.where(flags.any(axis=0), flags.argmax(axis=0), -1)
    return np.vstack([env.manager(t).weighted_table.numpy(), ending])
