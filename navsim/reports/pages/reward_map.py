"""The map of a reward, as a block of a page."""

import math
from typing import Any

from navsim.env.types import Array
from navsim.reports.formatting import rounded
from navsim.reports.pages.page import Block
from navsim.reports.pages.replays import episode_name, packed
from navsim.runs.reward_map import HEADINGS, Grid, RewardMap


def map_blocks(reward_map: RewardMap | None) -> list[Block]:
    """Return the map's block, if there is a map."""
    if not reward_map:
        return []
    grids = {"The scene": reward_map.scene, "Near the goal": reward_map.close_up}
    block = {
        "kind": "map",
        "episode": episode_name(reward_map.seed),
        "speeds": reward_map.speeds,
        "headings": [None if angle is None else round(math.degrees(angle)) for angle in HEADINGS],
        "terms": reward_map.terms,
        "shaping": reward_map.shaping,
        "outcomes": reward_map.outcomes,
        "grids": [_grid_data(title, grid, reward_map) for title, grid in grids.items() if grid],
    }
    return [block]


def _grid_data(title: str, grid: Grid, reward_map: RewardMap) -> dict[str, Any]:
    """Return one grid. Most terms are alike at any heading and speed, so no layer is sent twice."""
    places: dict[bytes, int] = {}
    layers: list[list[float]] = []

    def indices(values: Array) -> Any:
        if values.ndim > 2:
            return list(map(indices, values))
        if values.tobytes() not in places:
            places[values.tobytes()] = len(layers)
            layers.append(rounded(values.flatten()))
        return places[values.tobytes()]

    return {
        "title": title,
        "bounds": grid.bounds.tolist(),
        "cells": grid.values.shape[-1],
        "values": indices(reward_map.shown_values(grid)),
        "endings": indices(grid.endings),
        "layers": packed(layers),
    }
