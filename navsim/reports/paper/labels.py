"""What figures and tables call variants, terms and metrics."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from navsim.common.errors import ConfigError, suggest
from navsim.reports.formatting import unit_of

SHORT = {
    "success_rate": "success",
    "outcome/success": "training success",
    "validation/success_rate": "validation success",
    "episode/return": "return",
    "episode/length": "episode length",
    "spl": "SPL",
}
# In each key=value of a name: all but the last two parts of a key, or else a leading "rewards.".
KEY_GROUPS = r"(^|,)(\w+\.(?=[\w.]+=))+(?=\w+\.\w+=)|(^|,)rewards\."


@dataclass(frozen=True)
class Labels:
    custom: Mapping[str, str]  # the variants' labels, and those that the user chose
    units: Mapping[str, str]
    variants: Sequence[str]

    @classmethod
    def of(
        cls,
        chosen: Mapping[str, str] | Sequence[str],
        variants: Sequence[str],
        terms_and_metrics: Collection[str],
        units: Mapping[str, str],
    ) -> Self:
        """Build the labels, with those that the user chose.

        The user picks a variant by its place, its name, its value or its short label.
        """
        labels = _short(variants)
        if not isinstance(chosen, Mapping):
            if len(chosen) != len(variants):
                raise ConfigError(f"figures.labels needs one for each of: {', '.join(variants)}.")
            chosen = dict(zip(variants, chosen, strict=True))
        for name, label in chosen.items():
            is_known = name in variants or name in terms_and_metrics
            labels[name if is_known else _variant_called(name, variants, terms_and_metrics)] = label
        return cls(labels, units, variants)

    def __call__(self, name: str) -> str:
        bare = re.sub(r"^(reward|metric)/", "", name)
        keys = [name] if bare in self.variants else [name, bare]  # a term may have a run's name
        for key in keys:
            if self.custom.get(key):
                return self.custom[key]
        return SHORT.get(name, bare.replace("_", " "))

    def with_unit(self, name: str, unit: str = "") -> str:
        unit = unit or unit_of(name, self.units)
        return f"{self(name)} ({unit})" if unit else self(name)


def _short(variants: Sequence[str]) -> dict[str, str]:
    """Return names without the groups that keys stand in, unless two would then be alike."""
    short = {}
    for name in variants:
        label = re.sub(KEY_GROUPS, r"\1\3", name)
        short[name] = label.replace("_", " ").replace(",", ", ")
    if len(set(short.values())) < len(short):
        return {name: name for name in variants}
    return short


def _variant_called(name: str, variants: Sequence[str], terms_and_metrics: Collection[str]) -> str:
    """Return the one variant that has that short label, or whose swept value it is."""
    short = _short(variants)
    matches = [v for v in variants if short[v] == name or v.endswith(f"={name}")]
    if len(matches) > 1:
        raise ConfigError(f"figures.labels: '{name}' could be {' or '.join(matches)}. Name one.")
    if not matches:
        fix = suggest(name, [*variants, *terms_and_metrics])
        raise ConfigError(f"figures.labels: nothing is called '{name}'. {fix}")
    return matches[0]
