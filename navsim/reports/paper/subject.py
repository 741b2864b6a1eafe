"""A run, a sweep or a tune, as what its figures are drawn from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from navsim.common.errors import ConfigError, suggest
from navsim.reports.animation import commonest_first
from navsim.reports.bands import Band, bands_of
from navsim.reports.formatting import Data, Table
from navsim.reports.paper import plots
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.settings import FigureSettings
from navsim.runs.folder import RunFolder
from navsim.runs.replays import Replay
from navsim.runs.trends import VALIDATION_SUCCESS


@dataclass(frozen=True)
class Subject:
    result: Data  # its JSON file's content, with `units`
    runs: Mapping[str, Sequence[RunFolder]]  # whose curves are drawn, by variant
    policies: Mapping[str, RunFolder]  # whose paths are
    known: Sequence[str]  # the metrics that it has
    usual: Sequence[str]  # those of its table, unless the user chooses
    table: Callable[[Sequence[str], Labels], Table]
    warnings: list[str]

    @cached_property
    def curves(self) -> dict[str, dict[str, Band]]:
        return {name: bands_of(runs) for name, runs in self.runs.items()}

    @cached_property
    def logged(self) -> list[str]:
        return list(dict.fromkeys(key for own in self.curves.values() for key in own))

    def labels(self, settings: FigureSettings) -> Labels:
        terms = [key.removeprefix("reward/") for key in self.logged if key.startswith("reward/")]
        others = [*self.known, *self.logged, *terms]
        return Labels.of(settings.labels, list(self.runs), others, self.result["units"])

    def metrics(self, settings: FigureSettings) -> list[str]:
        for name in settings.metrics:
            if name not in (names := [*self.known, *self.logged]):
                raise ConfigError(f"figures.metrics: there is no '{name}'. {suggest(name, names)}")
        return [name for name in settings.metrics if name in self.known] or list(self.usual)

    def figures(self, settings: FigureSettings) -> Iterator[tuple[str, Figure]]:
        result, metrics = self.result, self.metrics(settings)
        look: tuple[Any, ...] = self.labels(settings), settings.inches
        usual = [key for key in self.logged if key.startswith(("reward/", "outcome/success"))]
        validated = [
            own.get(VALIDATION_SUCCESS, {}).get("mean", ()) for own in self.curves.values()
        ]
        if any(len(points) > 1 for points in validated):
            usual.append(VALIDATION_SUCCESS)
        chosen = [name for name in settings.metrics if name not in self.known]
        if keys := chosen or sorted(usual, key=lambda key: key.startswith("reward/")):
            yield "curves", plots.curves(self.curves, keys, *look)
        if len(result.get("variants", ())) > 1:
            yield "differences", plots.differences(result, *look)
        if "trials" in result:
            plane = list(dict.fromkeys([*metrics, *self.known]))[:2]
            yield "trials", plots.trials(result, plane, *look)
        if replays := self._same_episode():
            yield "paths", plots.paths(replays, *look)

    def _same_episode(self) -> dict[str, Replay]:
        """The first, which every run keeps, so that none is picked for how it looks."""
        firsts = {
            name: (replay, replay.drawing)
            for name, run in self.policies.items()
            for replay in sorted(commonest_first(run), key=lambda replay: replay.seed)[:1]
            if replay.drawing
        }
        if not firsts:
            return {}
        _, scene = next(iter(firsts.values()))
        alike = {
            n: r for n, (r, own) in firsts.items() if np.array_equal(own.backdrop, scene.backdrop)
        }
        if others := [name for name in firsts if name not in alike]:
            self.warnings.append(
                f"The paths leave out {', '.join(others)}, whose scene is another."
            )
        return alike
