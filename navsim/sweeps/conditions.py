"""Gives each variant a baseline that was evaluated under the same conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from navsim.config.overrides import key_of
from navsim.config.task import TASK_PARTS
from navsim.sweeps.ablations import FULL, ablation_named, has_zero
from navsim.sweeps.naming import variant_name

CONDITIONS = (*TASK_PARTS, "eval", "experiment")  # the groups of keys that make a test
OWN_INPUTS = ("task.observations", "task.history", "task.quantities.")  # which are the policy's


@dataclass(frozen=True)
class Place:
    """A variant's place among those that it is compared with."""

    label: str  # its name, without the conditions
    conditions: str
    baseline: str


def places_of(overrides: Mapping[str, Sequence[str]], baseline: str) -> dict[str, Place]:
    """Place each variant, given the overrides that set it apart.

    Where nothing but the conditions varies, they are what is being compared, and there is one
    baseline for all.
    """
    parts = {name: _split(name, texts) for name, texts in overrides.items()}
    groups: dict[str, dict[str, str]] = {}  # by conditions, the variant that has each label
    for name, (label, conditions) in parts.items():
        groups.setdefault(conditions, {})[label] = name
    if len(groups) == 1 or any(len(group) == 1 for group in groups.values()):
        return {name: Place(name, "", baseline) for name in overrides}
    baseline_label, _ = parts[baseline]
    places = {}
    for name, (label, conditions) in parts.items():
        group = groups[conditions]
        first = next(iter(group.values()))
        places[name] = Place(label, conditions, group.get(baseline_label, first))
    return places


def _split(name: str, overrides: Sequence[str]) -> tuple[str, str]:
    """Return a variant's name without its conditions, and those conditions."""
    if has_zero(overrides):
        # An ablation is always set against its own full reward, whatever else is swept.
        words = name.split(",")
        for index, word in enumerate(words):
            if word == FULL or ablation_named(word, overrides):
                return word, ",".join(words[:index] + words[index + 1 :])
    # A sweep that is evaluated again has its overrides first, and then the evaluation's.
    latest = {key_of(text): variant_name([text]) for text in overrides if _is_condition(text)}
    label = f",{name},"
    for condition in latest.values():
        label = label.replace(f",{condition},", ",")
    return label.strip(","), ",".join(latest.values())


def _is_condition(override: str) -> bool:
    key = key_of(override)
    return key.partition(".")[0] in CONDITIONS and not key.startswith(OWN_INPUTS)
