"""The charts that a run and a sweep bring with them, so that a first look needs no set-up."""

from collections.abc import Sequence
from html import escape
from typing import Any

from navsim.reports.bands import bands
from navsim.reports.formatting import Data, is_rate_in, labelled
from navsim.runs.folder import Row


def terms_chart(rows: Sequence[Row]) -> Any:
    """None, if no episode has ended."""
    lines = [
        {"x": band["env_steps"].tolist(), "y": band["mean"].tolist(), "name": key.partition("/")[2]}
        for key, band in bands([rows]).items()
        if key.startswith("reward/")
    ]
    return _figure(lines, "environment steps", "weighted sum over an episode") if lines else None


def difference_chart(summary: Data) -> Any:
    """None, if nothing was compared."""
    changes = {
        escape(f"{v['name']}: {v['conclusion']}"): v["difference"]
        for v in summary["variants"]
        if v["difference"] and v["difference"]["mean"] is not None
    }
    if not changes:
        return None
    scale = 100 if is_rate_in(summary, summary["compare"]) else 1
    up, down = (
        [0 if d[end] is None else scale * abs(d[end] - d["mean"]) for d in changes.values()]
        for end in ("high", "low")
    )
    means = [scale * d["mean"] for d in changes.values()]
    dots = {"x": means, "y": list(changes), "error_x": {"array": up, "arrayminus": down}}
    metric = labelled(summary["compare"], summary["units"]) + " (points)" * (scale > 1)
    return _figure([dots | {"mode": "markers"}], escape(f"{metric}, against {summary['baseline']}"))


def _figure(traces: list[dict[str, Any]], across: str, up: str = "") -> Any:
    from plotly.graph_objects import Figure  # slow to import

    axes = {"xaxis": {"title": across}, "yaxis": {"title": up, "automargin": True}}
    return Figure(traces, {**axes, "template": "none"})
