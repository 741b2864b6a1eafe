"""Finds the variants in a folder of runs that no sweep describes."""

from collections.abc import Sequence
from typing import Any

from navsim.config.tree import differences
from navsim.records.folder import RunFolder
from navsim.runs.identity import identity

MOST_KEYS_IN_A_NAME = 2


def group_runs(runs: Sequence[RunFolder]) -> dict[str, list[RunFolder]]:
    """Runs that differ only in their seed form a variant. Each seed counts once."""
    groups: list[tuple[dict[str, Any], dict[int, RunFolder]]] = []
    for run in runs:
        decisive = identity(run.config(), run.provenance())
        seed = decisive.pop("seed")
        alike = next((by_seed for other, by_seed in groups if other == decisive), None)
        if alike is None:
            groups.append((decisive, alike := {}))
        alike.setdefault(seed, run)

    varied = dict.fromkeys(key for other, _ in groups for key in differences(groups[0][0], other))
    in_name = varied if len(varied) <= MOST_KEYS_IN_A_NAME else {}
    variants: dict[str, list[RunFolder]] = {}
    for decisive, by_seed in groups:
        its = [by_seed[seed] for seed in sorted(by_seed)]
        spelt = ",".join(f"{key}={decisive.get(key)}" for key in in_name)
        name = its[0].provenance().get("variant") or spelt or its[0].path.name
        variants[name if name not in variants else f"{name} ({its[0].path})"] = its
    return variants
