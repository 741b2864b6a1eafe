"""The weights and parameters that a search may set, and the reward that a point stands for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from navsim.common.errors import ConfigError
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.overrides import as_typed
from navsim.config.run_config import RunConfig
from navsim.reward.config import RewardConfig

MOST_DIMENSIONS = 50
LEVELS = 20  # at most, on a linear scale. The quick audit plays again for each new parameter
WEIGHTS = ("weight", "schedule.to")

Point = dict[str, float]  # by the key under rewards.terms


@dataclass(frozen=True)
class Dimension:
    """One number that is searched, and its range."""

    key: str
    low: float
    high: float
    is_whole: bool = False

    @property
    def term(self) -> str:
        return self.key.partition(".")[0]

    @property
    def is_weight(self) -> bool:
        return self.key.partition(".")[2] in WEIGHTS

    @property
    def is_log(self) -> bool:
        least, most = sorted(map(abs, (self.low, self.high)))
        return self.low * self.high > 0 and (self.is_weight or most >= 10 * least)

    def value_at(self, fraction: float) -> float:
        """Return a round number, that fraction of the way from low to high."""
        if self.is_log:
            value = float(f"{self.low * (self.high / self.low) ** fraction:.3g}")
        else:
            least_step = (self.high - self.low) / LEVELS
            decade = 10.0 ** math.floor(math.log10(least_step))
            step = min(k * decade for k in (1, 2, 5, 10) if k * decade >= least_step)
            exact = self.low + fraction * LEVELS * least_step
            value = float(f"{round(exact / step) * step:.10g}")
        value = min(max(value, self.low), self.high)
        return round(value) if self.is_whole else float(value)

    def fraction_of(self, value: float) -> float:
        """Return how far the value lies from low to high: 0 to 1, if it is within the range."""
        if not self.is_log:
            return (value - self.low) / (self.high - self.low)
        ratio = value / self.low
        return math.log(ratio, self.high / self.low) if ratio > 0 else math.inf


@dataclass(frozen=True)
class Space:
    cfg: RunConfig  # with the user's own reward
    dimensions: list[Dimension]
    fixed: Tree  # what every point sets besides, by the same keys

    @classmethod
    def of(cls, cfg: RunConfig, terms: Mapping[str, Mapping[str, Any]]) -> Self:
        """Build a space from a table like rewards.terms, with [low, high] for searched numbers."""
        settings = {_full_key(key, cfg, terms): value for key, value in flatten(terms).items()}
        fixed = {key: value for key, value in settings.items() if not _is_range(value)}
        ranges = {key: sorted(value) for key, value in settings.items() if key not in fixed}
        fixed |= {key: low for key, (low, high) in ranges.items() if low == high}
        ablated = [name for name in terms if name in cfg.settings.zero]
        if ablated:
            name = ablated[0]
            raise ConfigError(f"{name} is in both zero and tune.space. Take it out of one.")
        keys = [key for key in ranges if key not in fixed]
        if not 0 < len(keys) <= MOST_DIMENSIONS:
            raise ConfigError(
                f"The search space has {len(keys)} ranges, and takes 1 to {MOST_DIMENSIONS}. "
                "Give them as in 'tune.space={TERM:{weight:[-300,-1]}}'."
            )
        lows = {key: ranges[key][0] for key in keys}
        highs = {key: ranges[key][1] for key in keys}
        draft = cls(cfg, [], fixed)
        try:
            # Building the reward at both ends checks the ranges.
            lowest = draft.reward_at(lows)
            draft.reward_at(highs)
        except ConfigError as error:
            raise ConfigError(f"tune.space: {error}") from None
        dimensions = [Dimension(key, lows[key], highs[key], _is_whole(key, lowest)) for key in keys]
        return cls(cfg, dimensions, fixed)

    @property
    def added(self) -> list[str]:
        """The terms that the user's reward lacks."""
        terms = dict.fromkeys(key.partition(".")[0] for key in self.fixed)
        return [term for term in terms if term not in self.cfg.reward.entries]

    def point_at(self, fractions: Sequence[float]) -> Point:
        """Return the point at a place in the unit cube."""
        return {
            dimension.key: dimension.value_at(fraction)
            for dimension, fraction in zip(self.dimensions, fractions, strict=True)
        }

    def to_unit_cube(self, point: Point, is_users: bool = False) -> list[float]:
        """Return a point's coordinates, with each range scaled to run from 0 to 1.

        `is_users` marks the user's own reward. It gets NaN if it lies outside the space.
        """
        fractions = [d.fraction_of(point.get(d.key, math.nan)) for d in self.dimensions]
        is_within_ranges = all(0 <= fraction <= 1 for fraction in fractions)
        if is_users and (self.fixed or not is_within_ranges):
            return [math.nan] * len(fractions)
        return fractions

    def users_point(self) -> Point:
        """Return what the user's reward sets, of the keys that are searched."""
        term_settings = flatten(self.cfg.reward.to_dict()["terms"])
        return {d.key: term_settings[d.key] for d in self.dimensions if d.key in term_settings}

    def reward_at(self, point: Point) -> RewardConfig:
        return RewardConfig.parse(merge(self.cfg.reward.to_dict(), {"terms": self._tree(point)}))

    def overrides_at(self, point: Point) -> list[str]:
        """Return the overrides that turn the user's reward into the one at this point."""
        overrides = []
        for name, settings in self._tree(point).items():
            if name in self.added:
                overrides.append(f"+rewards.terms.{name}={as_typed(settings)}")
            else:
                for key, value in flatten(settings, f"{name}.").items():
                    overrides.append(f"{self.cfg.origin.key_for(key)}={as_typed(value)}")
        return overrides

    def _tree(self, point: Point) -> Tree:
        """Return the point and the fixed settings, nested like rewards.terms."""
        return merge(*(nest(key, value) for key, value in (self.fixed | point).items()))


def _is_range(value: object) -> bool:
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    return all(type(end) in (int, float) for end in value)


def _full_key(key: str, cfg: RunConfig, terms: Mapping[str, Mapping[str, Any]]) -> str:
    """Return the full key. An expression's parameter goes under `params`, even if typed without."""
    name, _, setting = key.partition(".")
    entry = cfg.reward.entries.get(name)
    is_known_parameter = entry and setting in entry.parameters.get("params", {})
    is_new_parameter = (
        "expr" in terms[name] and setting != "weight" and _is_range(terms[name].get(setting))
    )
    return f"{name}.params.{setting}" if is_known_parameter or is_new_parameter else key


def _is_whole(key: str, reward: RewardConfig) -> bool:
    """Return whether the term holds this setting as an integer."""
    parts = key.split(".")
    return type(getattr(reward.terms[parts[0]], parts[-1], None)) is int
