"""What an evaluation found, averaged over its episodes."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

TAIL = 5  # the percentile given beside a mean
CAUSE = "outcome/cause"  # a column of episodes.csv. With a slash, no metric can have its name


def base_of(metric: str) -> str:
    """Return a metric's name without the suffix of its percentile."""
    return metric.removesuffix(f"_p{TAIL}")


def in_scene(metric: str, scene: str) -> str:
    """Return the name of a metric over the episodes of one scene."""
    return f"by_scene/{scene}/{metric}"


def scene_and_metric(name: str) -> tuple[str, str]:
    """Undo `in_scene`. The scene is "" for a metric over all episodes."""
    if not name.startswith("by_scene/"):
        return "", name
    scene, _, metric = name.removeprefix("by_scene/").rpartition("/")
    return scene, metric


@dataclass(frozen=True)
class Meaning:
    """What a table of effects must know of a metric. `Metric` describes each field."""

    better: Literal["higher", "lower"] | None = None
    is_main: bool = False
    counts_failures: bool = False
    wording: tuple[str, str] | None = None


@dataclass(frozen=True)
class TermSums:
    weight: float
    raw: float
    weighted: float


@dataclass(frozen=True)
class SceneSummary:
    """The episodes of one scene in a mix."""

    episodes: int
    success_rate: float
    outcomes: dict[str, float]
    episode_length: float
    metrics: dict[str, float]


@dataclass(frozen=True)
class EvalSummary:
    sim: str
    split: str
    episodes: int
    success_rate: float
    outcomes: dict[str, float]
    mean_return: Annotated[float, Field(alias="return")]
    discounted_return: float
    episode_length: float
    metrics: dict[str, float]
    shares: list[str]  # the metrics that lie between 0 and 1
    units: dict[str, str]
    terms: dict[str, TermSums]
    example: str  # the task's line about the first episode
    beside_success: list[str] = field(default_factory=list)  # metrics that the answer gives
    by_scene: dict[str, SceneSummary] = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)
