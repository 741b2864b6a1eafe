"""The units of metrics, for tables, pages and figures."""

from collections.abc import Mapping

from navsim.env.task import TASKS
from navsim.reports.tables import Data


def units_of(result: Data) -> dict[str, str]:
    """A run's. One that did not record them has those of its task."""
    if "units" in result["eval"]:
        return dict(result["eval"]["units"])
    task = TASKS.get(result["task"])
    return {"episode_length": "steps", **(task.metric_units if task else {})}


def unit_of(name: str, units: Mapping[str, str]) -> str:
    """Of a metric, of its percentile, or of its curve."""
    metric = (
        name.removeprefix("metric/")
        .removeprefix("validation/")
        .replace("episode/length", "episode_length")
    )
    return units.get(metric) or units.get(metric.removesuffix("_p5"), "")


def labelled(name: str, units: Mapping[str, str]) -> str:
    return f"{name} ({unit})" if (unit := unit_of(name, units)) else name
