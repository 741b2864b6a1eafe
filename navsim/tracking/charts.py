"""The chart that a run brings with it, so that a first look needs no set-up."""

import math
from collections.abc import Sequence
from typing import Any

from navsim.storage.folder import Row

POINTS = 100  # on a curve


def terms_chart(rows: Sequence[Row]) -> Any:
    """Return a chart of the terms, or None if no episode has ended."""
    scored = [row for row in rows if "episode/return" in row]
    if not scored:
        return None
    stride = math.ceil(len(scored) / POINTS)
    shown = scored[::-stride][::-1]  # counted from the end, so that the last row is among them
    steps = [row["env_steps"] for row in shown]
    lines = [
        {"x": steps, "y": [row[key] for row in shown], "name": key.removeprefix("reward/")}
        for key in shown[0]
        if key.startswith("reward/")
    ]
    return figure(lines, "environment steps", "weighted sum over an episode")


def figure(traces: list[dict[str, Any]], across: str, up: str = "") -> Any:
    """Return a Plotly figure of the traces, with `across` and `up` as the titles of its axes."""
    from plotly.graph_objects import Figure  # slow to import

    axes = {"xaxis": {"title": across}, "yaxis": {"title": up, "automargin": True}}
    return Figure(traces, {**axes, "template": "none"})
