"""navsim.load"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from navsim.api.options import existing_folder
from navsim.common.errors import ConfigError
from navsim.common.files import read_json
from navsim.common.log import warn
from navsim.storage.composing import Folder
from navsim.storage.folder import RunFolder
from navsim.storage.warnings import warn_of
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import find_variant


@dataclass(frozen=True)
class Run:
    """A saved run. Each of its files is read on first use."""

    path: Path

    @cached_property
    def config(self) -> dict[str, Any]:
        return RunFolder(self.path).config()

    @cached_property
    def result(self) -> dict[str, Any]:
        return RunFolder(self.path).result().to_json()

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each update, and a column for each logged key."""
        return pd.DataFrame(RunFolder(self.path).rows())

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each evaluation episode."""
        return RunFolder(self.path).episodes()


@dataclass(frozen=True)
class Sweep:
    """A folder of runs. Its frames hold every finished one, by `variant` and `seed`."""

    path: Path

    @cached_property
    def runs(self) -> dict[str, list[Run]]:
        variants = Manifest.read(self.path).variants()
        return {name: [Run(run.path) for run in runs] for name, runs in variants.items() if runs}

    @cached_property
    def config(self) -> dict[str, Any]:
        """Return the config of the baseline's first run."""
        baseline = Manifest.read(self.path).baseline
        if baseline not in self.runs:
            baseline = None
        variant = find_variant(baseline, list(self.runs))
        return self.runs[variant][0].config

    @cached_property
    def result(self) -> dict[str, Any]:
        if (self.path / "tune.json").is_file():
            return read_json(self.path / "tune.json")
        if not (self.path / "summary.json").is_file():
            raise ConfigError(f"{self.path} has no summary.json yet. navsim.report writes one.")
        return read_json(self.path / "summary.json")

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._stacked(lambda run: run.curves)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        return self._stacked(lambda run: run.episodes.rename(columns={"seed": "episode_seed"}))

    def _stacked(self, frame_of: Callable[[Run], pd.DataFrame]) -> pd.DataFrame:
        """Stack a frame of each run, with columns for its variant and its seed."""
        frames = {}
        for name, runs in self.runs.items():
            for run in runs:
                frames[name, run.config["seed"]] = frame_of(run)
        stacked = pd.concat(frames, names=["variant", "seed", None])
        return stacked.reset_index(["variant", "seed"]).reset_index(drop=True)


def load(folder: Folder) -> Run | Sweep:
    """Open saved work, without loading any of its plugins.

    Args:
        folder: A run, or a sweep or any other folder of runs.

    Returns:
        An object with `config`, `result`, and the pandas frames `curves` and `episodes`.
    """
    source = existing_folder(folder)
    if source.is_started:
        warn_of(source)
        return Run(source.path)
    sweep = Sweep(source.path)
    if not sweep.runs:
        raise ConfigError(f"{source.path} holds no finished run. Check the path.")
    for job in Manifest.read(source.path).failures():
        warn(f"{job.name}, seed {job.seed} is missing: {job.error}")
    for runs in sweep.runs.values():
        for run in runs:
            warn_of(RunFolder(run.path))
    return sweep
