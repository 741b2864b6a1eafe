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
from navsim.env.types import Array, Episode
from navsim.runs.build import evaluation_env

CELLS, BATCH = 48, 192  # along a side; and played at once, which divides their number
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
        """Around that episode's path. None, if the task or its reward has no such picture."""
        speeds = list(cfg.task.map_speeds())
        setup = episode.setup
        drawing = speeds and cfg.task.draw(setup, episode.seed, episode.states)
        if not drawing:
            return None
        way = drawing.actors[:, 0, :2]  # which may end far from the goal, unless it succeeds
        bounds = drawing.around([way], margin=0.35) if episode.success else drawing.bounds
        setup = replace(setup, sim=cfg.quickest_sim, num_envs=BATCH)
        xs, ys = (np.linspace(bounds[k], bounds[k + 2], 2 * CELLS + 1)[1::2] for k in (0, 1))
        points = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, BATCH, 2)
        quiet = cfg.for_inspection()
        found = []
        with muted(), evaluation_env(quiet, setup, env_steps) as env:
            env.reset(seeds=np.full(BATCH, episode.seed))
            try:
                for batch, speed, heading in product(points, speeds, HEADINGS):
                    t = env.simulate(env.place(batch, heading, speed))
                    flags = np.array([t.happened(name).numpy() for name in env.outcomes])
                    ending = np.where(flags.any(axis=0), flags.argmax(axis=0), -1)
                    found.append(np.vstack([env.manager(t).weighted_table.numpy(), ending]))
            except RewardError:  # a term need not be finite where no robot could be
                return None
        table = np.reshape(found, (len(points), len(speeds), len(HEADINGS), -1, BATCH))
        table = table.transpose(3, 1, 2, 0, 4).reshape(-1, len(speeds), len(HEADINGS), CELLS, CELLS)
        names = list(env.manager.names), list(env.outcomes)
        return cls(
            episode.seed,
            bounds,
            speeds,
            *names,
            table[:-1].astype(np.float32),
            table[-1].astype(np.int8),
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
            return cls(**lists, **{name: saved[name] for name in ("bounds", "values", "endings")})
