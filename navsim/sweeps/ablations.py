"""The variants of an ablation: their names, and what each does to the reward."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from navsim.common.errors import ConfigError
from navsim.config.run_config import RunConfig

FULL = "full"


@dataclass(frozen=True)
class Ablation:
    """A change to one term: its weight is scaled, or it alone is kept."""

    term: str
    scale: float | None  # None keeps the term, and zeroes all others

    @property
    def label(self) -> str:
        if self.scale is None:
            return f"only_{self.term}"
        return f"{self.term}_x{self.scale:g}" if self.scale else f"no_{self.term}"


class Ablated(NamedTuple):
    label: str
    cfg: RunConfig
    overrides: list[str]  # which give that config from the full one


def ablations_of(cfg: RunConfig) -> Iterator[Ablated]:
    """Yield the full reward, and then each change that `ablate` asks for."""
    settings = cfg.settings.ablate
    active = cfg.reward.active
    if settings.keep_one and len(active) == 1:
        raise ConfigError("The reward has one term, so keeping one changes nothing. Drop keep_one.")
    yield Ablated(FULL, cfg, [_zero_override(cfg)])
    terms = dict.fromkeys(term for term in settings.terms or active if term in active)
    scales = [None] if settings.keep_one else dict.fromkeys(settings.scales)
    for term in terms:
        for scale in scales:
            yield _ablated(cfg, Ablation(term, scale))


def _ablated(cfg: RunConfig, ablation: Ablation) -> Ablated:
    term = ablation.term
    scale = ablation.scale
    if not scale:
        others = [other for other in cfg.reward.active if other != term]
        zeroed = cfg.without(others if scale is None else [term])
        return Ablated(ablation.label, zeroed, [_zero_override(zeroed)])
    entry = cfg.reward.entries[term]
    weight = scale * entry.weight
    settings: dict[str, object] = {"weight": weight}
    overrides = [_zero_override(cfg), f"rewards.terms.{term}.weight={weight}"]
    if entry.schedule:
        final_weight = scale * entry.schedule.to
        settings["schedule"] = {"to": final_weight}
        overrides.append(f"rewards.terms.{term}.schedule.to={final_weight}")
    return Ablated(ablation.label, cfg.with_reward(cfg.reward.with_term(term, settings)), overrides)


def _zero_override(cfg: RunConfig) -> str:
    return f"zero=[{','.join(cfg.settings.zero)}]"


def ablation_named(label: str, overrides: Sequence[str]) -> Ablation | None:
    """Return the ablation that has this label and these overrides, if there is one."""
    if not has_zero(overrides):
        return None
    scaled = re.fullmatch(r"(\w+)_x(\d[\d.e+-]*)", label)
    if scaled and any(text.startswith(f"rewards.terms.{scaled[1]}.weight=") for text in overrides):
        return Ablation(scaled[1], float(scaled[2]))
    zeroed = re.fullmatch(r"(no|only)_(\w+)", label)
    if zeroed:
        return Ablation(zeroed[2], 0 if zeroed[1] == "no" else None)
    return None


def has_zero(overrides: Sequence[str]) -> bool:
    """Return whether the overrides set `zero`, as those of every job of an ablation do."""
    return any(text.startswith("zero=") for text in overrides)
