"""The map of a reward, for print."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from navsim.common.errors import ConfigError
from navsim.env.types import Array
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.settings import FigureSettings
from navsim.reports.paper.style import wrapped
from navsim.runs.reward_map import HEADINGS, Grid, RewardMap

PANEL = 1.6  # inches
ENDINGS = ListedColormap(["white", "0.55"])  # success, and any other


def map_figures(
    reward_map: RewardMap, settings: FigureSettings, labels: Labels
) -> dict[str, Figure]:
    """Return the map of the scene, and any close-up of the goal, by name."""
    grids = {"map": reward_map.scene, "map_near_goal": reward_map.close_up}
    return {
        name: _map_figure(reward_map, grid, settings, labels)
        for name, grid in grids.items()
        if grid
    }


def _map_figure(
    reward_map: RewardMap, grid: Grid, settings: FigureSettings, labels: Labels
) -> Figure:
    """Return a panel for the total, and for each term that varies over the scene."""
    degrees = [None if heading is None else round(math.degrees(heading)) for heading in HEADINGS]
    speed = reward_map.speeds[-1] if settings.speed is None else settings.speed
    heading_index = _index_of("heading", settings.heading, degrees)
    speed_index = _index_of("speed", speed, reward_map.speeds)
    values = reward_map.shown_values(grid)[:, speed_index, heading_index]
    endings = grid.endings[speed_index, heading_index]
    named = dict(zip(map(labels, reward_map.terms), values, strict=True))
    varied = {name: layer for name, layer in named.items() if _varies(layer[endings < 0])}
    layers = {"total": values.sum(axis=0), **varied}

    left, bottom, right, top = grid.bounds
    columns = min(max(int(settings.inches / PANEL), 1), len(layers))
    rows = math.ceil(len(layers) / columns)
    side = settings.inches / columns
    panel_height = side * min((top - bottom) / (right - left), 1.5)
    figure = Figure((settings.inches, 0.4 + rows * (0.5 + 1.2 * panel_height)))  # and its bar
    for k, (name, layer) in enumerate(layers.items(), 1):
        axes = figure.add_subplot(rows, columns, k, title=name, xticks=[], yticks=[])
        where = {"extent": (left, right, bottom, top), "origin": "lower"}
        image = axes.imshow(np.ma.masked_where(endings >= 0, layer), **where)  # type: ignore[arg-type]
        axes.imshow(np.ma.masked_less(endings, 0), ENDINGS, vmin=0, vmax=1, **where)  # type: ignore[arg-type]
        figure.colorbar(image, location="bottom", shrink=0.8)
    facing = "the goal" if settings.heading is None else f"{settings.heading:g}°"
    caption = (
        f"Reward of a step at {speed:g} m/s, facing {facing}, over {right - left:.3g} m. "
        "White is success, and grey is a failure."
    )
    if reward_map.shaping:
        caption += " Shaping is relative to standing still."
    figure.supxlabel(wrapped(caption, settings.inches - 0.2), fontsize="medium")
    return figure


def _index_of(key: str, value: float | None, known: Sequence[float | None]) -> int:
    """Return the place of a setting among those at which the map was made, or refuse it."""
    if value not in known:
        choices = ", ".join(f"{choice:g}" for choice in known if choice is not None)
        raise ConfigError(f"figures.{key}: the map was made at {choices}. Choose one.")
    return known.index(value)


def _varies(values: Array) -> bool:
    """Return whether the values differ by more than rounding."""
    return bool(len(values) and np.ptp(values) > 1e-4 * abs(values).max())
