"""Finds the variants in a folder of runs that no sweep describes."""

from collections import Counter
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
    named = []
    for identity, by_seed in groups:
        its = [by_seed[seed] for seed in sorted(by_seed)]
        spelt = ",".join(f"{key}={identity.values.get(key)}" for key in varied if nameable)
        named.append((its[0].provenance().get("variant") or spelt or its[0].path.name, its))
    counts, variants = Counter(name for name, _ in named), {}
    for name, its in named:
        name = _by_folder(name, its[0]) if counts[name] > 1 else name
        variants[name if name not in variants else f"{name} ({its[0].path})"] = its
    return variants


def _by_folder(name: str, run: RunFolder) -> str:
    """For a name that two variants have."""
    path = run.path.absolute()
    if "variant" not in run.provenance():
        return f"{path.parent.name}/{path.name}"
    return path.parents[1].name if name == "base" else f"{path.parents[1].name}/{name}"
