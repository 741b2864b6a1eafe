"""The reward config: a table of terms, each with a type, a weight and parameters."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Self

from pydantic import Field

from navsim.common.errors import ConfigError, suggest
from navsim.common.registry import check_name
from navsim.common.settings import NonNegative, Settings, Spellings, parse, plain_data
from navsim.common.tree import merge
from navsim.reward.aliases import refuse_isaacs_form
from navsim.reward.building import build
from navsim.reward.expression.expression import Expression
from navsim.reward.term import RewardTerm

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
    """One term of a reward config, as data."""

    type: str
    weight: Weight
    parameters: dict[str, Any]
    schedule: Schedule | None = None

    def weight_at(self, step: float) -> float:
        return self.schedule.weight_at(self.weight, step) if self.schedule else self.weight

    @property
    def definition(self) -> tuple[Any, ...]:
        """What decides its raw value."""
        return self.type, self.parameters

    @property
    def is_active(self) -> bool:
        return bool(self.weight or (self.schedule and self.schedule.to))

    def to_dict(self) -> dict[str, Any]:
        schedule = {"schedule": asdict(self.schedule)} if self.schedule else {}
        return {"type": self.type, "weight": self.weight, **schedule, **self.parameters}


@dataclass(frozen=True)
class _Outline(Settings):
    terms: dict[str, Any]
    scale_by_dt: bool = False
    aliases: dict[str, str] | None = None  # a preset's aliases, of no use here


@dataclass(frozen=True)
class RewardConfig:
    """A checked reward config, with its terms built."""

    entries: dict[str, TermEntry]
    terms: dict[str, RewardTerm]
    gates: dict[str, Expression]  # of the terms that have a `when`
    differenced: frozenset[str]  # the terms that have `as_difference`
    scale_by_dt: bool

    @classmethod
    def parse(cls, config: Mapping[str, Any], spellings: Spellings = None) -> Self:
        """Read a reward from `{terms: {name: {type, weight, ...}}, scale_by_dt}`."""
        entries = read_entries(config, spellings)
        terms = {}
        gates = {}
        differenced = set()
        for name, entry in entries.items():
            built = build(f"rewards.terms.{name}", entry.type, entry.parameters, spellings)
            entries[name] = replace(entry, parameters=built.parameters)
            terms[name] = built.term
            if built.gate:
                gates[name] = built.gate
            if built.as_difference:
                differenced.add(name)
        return cls(
            entries=entries,
            terms=terms,
            gates=gates,
            differenced=frozenset(differenced),
            scale_by_dt=config.get("scale_by_dt", False),
        )

    @property
    def active(self) -> list[str]:
        """The terms that have a weight, now or later."""
        return [name for name, entry in self.entries.items() if entry.is_active]

    def with_weights(self, weights: Mapping[str, float]) -> Self:
        """Return a copy in which these weights hold throughout, whatever their schedules said."""
        changed = {
            name: replace(self.entries[name], weight=float(weight), schedule=None)
            for name, weight in weights.items()
        }
        return replace(self, entries=self.entries | changed)

    def only(self, names: Collection[str]) -> Self:
        """Return a copy without the other terms."""
        entries = {name: entry for name, entry in self.entries.items() if name in names}
        return replace(self, entries=entries, terms={name: self.terms[name] for name in entries})

    def with_term(self, name: str, settings: Mapping[str, Any]) -> Self:
        """Return a copy with a new term, or with other settings for one that it has."""
        return self.parse(merge(self.to_dict(), {"terms": {name: settings}}))

    def to_dict(self) -> dict[str, Any]:
        terms = {name: plain_data(entry.to_dict()) for name, entry in self.entries.items()}
        return {"scale_by_dt": self.scale_by_dt, "terms": terms}


def read_entries(config: Mapping[str, Any], spellings: Spellings = None) -> dict[str, TermEntry]:
    """Return a reward config as data. It needs none of the terms' code."""
    terms = parse(_Outline, config, "rewards").terms
    if not terms:
        raise ConfigError("The reward has no terms. Add one under rewards.terms.")
    return {name: _parse_entry(name, terms, spellings) for name in terms}


def _parse_entry(name: str, terms: Mapping[str, Any], spellings: Spellings) -> TermEntry:
    """Check one entry of rewards.terms, and return it as settings."""
    check_name(name, "term")
    node = terms[name]
    where = f"rewards.terms.{name}"
    if not isinstance(node, dict):
        raise ConfigError(f"{where} is a table, not a value. Set {where}.weight instead.")
    refuse_isaacs_form(where, node)
    if "expr" in node and node.get("type") is None:
        node = {**node, "type": "expr"}
    if "type" not in node:
        others = suggest(name, set(terms) - {name})
        raise ConfigError(f"{where} is a new term, so it needs a type or an expr. {others}")
    common = {key: node[key] for key in ("type", "weight", "schedule") if key in node}
    parameters = {key: value for key, value in node.items() if key not in common}
    return parse(TermEntry, {**common, "parameters": parameters}, where, spellings=spellings)
