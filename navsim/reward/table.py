"""The reward config: a table of terms, each with a type, a weight and parameters."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Self

from pydantic import Field

from navsim.errors import ConfigError, suggest
from navsim.registry import check_name
from navsim.settings import NonNegative, Settings, parse

# Larger weights would overflow single precision once summed and squared.
Weight = Annotated[float, Field(ge=-1e12, le=1e12)]


@dataclass(frozen=True)
class Schedule(Settings):
    """Ramps a weight to `to` between two training steps, or jumps at `start` without `end`."""

    to: Weight
    start: NonNegative = 0
    end: NonNegative | None = None

    def __post_init__(self) -> None:
        if self.end is not None and self.end < self.start:
            raise ValueError("end comes before start. Swap them.")

    def weight_at(self, initial: float, step: float) -> float:
        end = self.start if self.end is None else self.end
        if step >= end:
            return self.to
        if step <= self.start:
            return initial
        return initial + (self.to - initial) * (step - self.start) / (end - self.start)


@dataclass(frozen=True)
class TermEntry(Settings):
    type: str
    weight: Weight
    parameters: dict[str, Any]
    schedule: Schedule | None = None

    def weight_at(self, step: float) -> float:
        return self.schedule.weight_at(self.weight, step) if self.schedule else self.weight

    @property
    def ever_pays(self) -> bool:
        return bool(self.weight or (self.schedule and self.schedule.to))

    def to_dict(self) -> dict[str, Any]:
        schedule = {"schedule": asdict(self.schedule)} if self.schedule else {}
        return {"type": self.type, "weight": self.weight, **schedule, **self.parameters}


@dataclass(frozen=True)
class _Outline(Settings):
    terms: dict[str, Any]
    scale_by_dt: bool = False
    aliases: dict[str, str] | None = None  # a preset's short names, of no use here


@dataclass(frozen=True)
class RewardTable:
    terms: dict[str, TermEntry]
    scale_by_dt: bool

    @classmethod
    def parse(cls, config: Mapping[str, Any]) -> Self:
        """Check a reward config, `{terms: {name: {type, weight, ...}}, scale_by_dt}`."""
        outline = parse(_Outline, config, "rewards")
        if not outline.terms:
            raise ConfigError("The reward has no terms. Add one under rewards.terms.")
        entries = {name: _parse_entry(name, outline.terms) for name in outline.terms}
        return cls(entries, outline.scale_by_dt)

    def to_dict(self) -> dict[str, Any]:
        terms = {name: entry.to_dict() for name, entry in self.terms.items()}
        return {"scale_by_dt": self.scale_by_dt, "terms": terms}


def _parse_entry(name: str, terms: Mapping[str, Any]) -> TermEntry:
    check_name(name, "term")
    node, where = terms[name], f"rewards.terms.{name}"
    if not isinstance(node, dict):
        raise ConfigError(f"{where} is a table, not a value. Set {where}.weight instead.")
    if "type" not in node:
        others = suggest(name, set(terms) - {name})
        raise ConfigError(f"{where} is a new term, so it needs a type. {others}")
    common = {key: node[key] for key in ("type", "weight", "schedule") if key in node}
    parameters = {key: value for key, value in node.items() if key not in common}
    return parse(TermEntry, {**common, "parameters": parameters}, where)
