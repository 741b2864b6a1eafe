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
from navsim.runs.build import evaluation_env

CELLS = 48  # along a side
BATCH = 192  # cells played at once. It must divide their number
HEADINGS = (None, *(math.radians(angle) for angle in range(0, 360, 45)))  # None faces the goal
FILE = "map.npz"


@dataclass(frozen=True)
class RewardMap:
    seed: int  # of the episode
    bounds: Array  # left, bottom, right, top
    speeds: list[float]
    terms: list[str]
    outcomes: list[str]
    values: Array  # weighted, by term, speed, heading, row from the bottom, and column
    endings: Array  # by the last four: the index of the outcome with which the step ends, or -1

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
        batches = _cell_centres(bounds).reshape(-1, BATCH, 2)

        setup = replace(episode.setup, sim=cfg.quickest_sim, num_envs=BATCH)
        quiet = cfg.for_inspection()
        with muted(), evaluation_env(quiet, setup, env_steps) as env:
            env.reset(seeds=np.full(BATCH, episode.seed))
            try:
                probes = [
                    _probe(env, points, speed, heading)
                    for points, speed, heading in product(batches, speeds, HEADINGS)
                ]
            except RewardError:  # a term need not be finite where no robot could be
                return None

        # From (batch, speed, heading, term, point) to (term, speed, heading, row, column).
        table = np.reshape(probes, (len(batches), len(speeds), len(HEADINGS), -1, BATCH))
        table = table.transpose(3, 1, 2, 0, 4).reshape(-1, len(speeds), len(HEADINGS), CELLS, CELLS)
        return cls(
            seed=episode.seed,
            bounds=bounds,
            speeds=speeds,
            terms=list(env.manager.names),
            outcomes=list(env.outcomes),
            values=table[:-1].astype(np.float32),
            endings=table[-1].astype(np.int8),
        )

    def save(self, folder: Path) -> None:
        with replacing(folder / FILE) as file:
            np.savez_compressed(file, format=FORMAT, **vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        path = folder / FILE
        if not path.is_file():
            return None
        with np.load(path) as saved:
            check_format({"format": int(saved["format"])}, path)
            lists = {name: saved[name].tolist() for name in ("seed", "speeds", "terms", "outcomes")}
            arrays = {name: saved[name] for name in ("bounds", "values", "endings")}
            return cls(**lists, **arrays)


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
