"""Finds the variants in a folder of runs that no sweep describes."""

from collections.abc import Sequence

from navsim.records.folder import RunFolder
from navsim.runs.identity import Identity

MOST_KEYS_IN_A_NAME = 2


def group_runs(runs: Sequence[RunFolder]) -> dict[str, list[RunFolder]]:
    """Runs that differ only in their seed form a variant. Each seed counts once."""
    groups: list[tuple[Identity, dict[int, RunFolder]]] = []
    for run in runs:
        identity = Identity.of(run.config(), run.provenance())
        seed = identity.values.pop("seed")
        alike = next((by_seed for other, by_seed in groups if not other.changes(identity)), None)
        if alike is None:
            groups.append((identity, alike := {}))
        alike.setdefault(seed, run)

    varied = dict.fromkeys(key for other, _ in groups for key in groups[0][0].changes(other))
    nameable = len(varied) <= MOST_KEYS_IN_A_NAME
    variants: dict[str, list[RunFolder]] = {}
    for identity, by_seed in groups:
        its = [by_seed[seed] for seed in sorted(by_seed)]
        spelt = ",".join(f"{key}={identity.values.get(key)}" for key in varied if nameable)
        name = its[0].provenance().get("variant") or spelt or its[0].path.name
        variants[name if name not in variants else f"{name} ({its[0].path})"] = its
    return variants
