"""What every scene provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator

from navsim import ConfigError, Positive, Registry, Settings, Setup, ends_of, per_episode

from ..robot import Robot
from ..world.layout import Layout
from .walks import Walks

C = TypeVar("C", bound=type)

ROUTE_MARGIN = 0.1  # metres of room around the robot, along a route
MOST_PEOPLE = 100


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("give the least value first.")
    return span


def _chance(value: Any) -> Any:
    if not (isinstance(value, int | float) and 0 <= value <= 1):
        raise ValueError(f"give true, false or a chance from 0 to 1; not {value!r}.")
    return value


def _chance_or_range(value: Any) -> Any:
    if isinstance(value, list) and len(value) == 2:
        return _ordered((_chance(value[0]), _chance(value[1])))
    return _chance(value)


Span = Annotated[tuple[Positive, Positive], AfterValidator(_ordered)]
People = Annotated[int | tuple[int, int], per_episode(0, MOST_PEOPLE)]
Chance = Annotated[float, PlainValidator(_chance)]
Fraction = Annotated[float | tuple[float, float], PlainValidator(_chance_or_range)]


@dataclass(frozen=True)
class Constraints:
    """What a layout must suit."""

    robot: Robot
    arrival_radius: float
    setup: Setup
    goal_heading: bool = False


@dataclass(frozen=True, kw_only=True)
class Scene(Settings, ABC):
    """Turns a seed into a `Layout`. Its fields are the keys under `scene`."""

    type: str = ""
    start_margin: Annotated[float, Field(ge=0.01, le=10)] = 0.2  # metres, at the start and the goal
    pedestrians: People = 0
    pedestrian_speed: Span = (0.6, 1.4)
    pedestrian_radius: Annotated[float, Field(ge=0.05, le=1)] = 0.25
    pedestrians_yield: Fraction = False
    pedestrian_model: Literal["steering", "orca"] = "steering"
    orca_horizon: Annotated[float, Field(ge=0.1, le=30)] = 2.0  # seconds
    orca_margin: Annotated[float, Field(ge=0, le=1)] = 0.05  # metres, added to each one's radius

    is_benchmark: ClassVar[bool] = False  # its episodes stand, even if a drive cannot finish them

    @abstractmethod
    def layout(self, seed: int, constraints: Constraints) -> Layout:
        """Return a layout whose goal can be reached, from a start that is free and not at it."""

    @property
    def most_pedestrians(self) -> int:
        """The most people that an episode has."""
        return ends_of(self.pedestrians)[1] + self.listed_people

    @property
    def listed_people(self) -> int:
        """The number of people whom `listed_walks` gives."""
        return 0

    @property
    def people_vary(self) -> bool:
        """Whether two episodes in one world differ by their people."""
        return bool(self.pedestrians)

    @property
    def largest_pedestrian_radius(self) -> float:
        return self.pedestrian_radius

    def listed_walks(self, layout: Layout, seed: int, constraints: Constraints) -> Walks | None:
        """Return the walks of the people whom the scene lists, beside its `pedestrians`."""
        return None

    def source_of(self, seed: int) -> "Source":
        """Return the scene that an episode comes from. In a mix or a mirror, that is another."""
        return Source("", self, seed)

    def fixed_episodes(self, setup: Setup) -> int | None:
        return None

    def files(self) -> Sequence[Path]:
        return ()

    def worlds_played(self, setup: Setup) -> Sequence[Path]:
        """Return a file for each world that the setup's split plays."""
        return self.files()

    def warnings(self, constraints: Constraints) -> Sequence[str]:
        return ()


class Source(NamedTuple):
    """The scene that an episode comes from, its name in a mix, and the episode's seed in it."""

    name: str
    scene: Scene
    seed: int


SCENES: Registry[Scene] = Registry("scene", Scene)


def register_scene(name: str) -> Callable[[C], C]:
    """Return a class decorator after which the scene can be chosen with `scene=name`."""
    return SCENES.register(name)


def count_for(seed: int, count: int | tuple[int, int], purpose: int) -> int:
    """Draw an episode's own count, from a random stream that leaves the layout's as it is."""
    low, high = ends_of(count)
    if low == high:
        return low
    rng = np.random.default_rng([seed, purpose])
    return int(rng.integers(low, high + 1))


def check_goal_distance(span: tuple[float, float], constraints: Constraints) -> None:
    """Refuse a range of goal distances that reaches inside the arrival radius."""
    if span[0] <= constraints.arrival_radius:
        raise ConfigError(
            f"Goals may lie {span[0]:g} m away, inside task.arrival_radius, so episodes would "
            "start at the goal. Lower the radius, or raise scene.goal_distance."
        )
