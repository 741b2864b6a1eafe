"""Finds the variants in a folder of runs, and checks that they can be compared."""

import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from navsim.common.errors import ConfigError
from navsim.common.tree import Tree
from navsim.config.task import TASK_PARTS
from navsim.storage.folder import RunFolder
from navsim.storage.identity import Identity

MOST_KEYS_IN_A_NAME = 2
ALIKE = ("task.name", "eval.sim", "eval.split")  # in runs that are compared


def group_runs(runs: Sequence[RunFolder]) -> dict[str, list[RunFolder]]:
    """Runs that differ only in their seed form a variant. Each seed counts once."""
    groups: list[tuple[Identity, dict[int, RunFolder]]] = []
    for run in runs:
        identity = Identity.of(run.config(), run.provenance())
        seed = identity.values.pop("seed")
        alike = next((by_seed for other, by_seed in groups if not other.changes(identity)), None)
        if alike is None:
            alike = {}
            groups.append((identity, alike))
        alike.setdefault(seed, run)

    varied = dict.fromkeys(key for other, _ in groups for key in groups[0][0].changes(other))
    nameable = len(varied) <= MOST_KEYS_IN_A_NAME
    named = []
    for identity, by_seed in groups:
        its = [by_seed[seed] for seed in sorted(by_seed)]
        spelt = ",".join(f"{key}={identity.values.get(key)}" for key in varied if nameable)
        named.append((its[0].provenance().get("variant") or spelt or its[0].path.name, its))
    counts = Counter(name for name, _ in named)
    variants = {}
    for name, its in named:
        name = _by_folder(name, its[0]) if counts[name] > 1 else name
        variants[name if name not in variants else f"{name} ({its[0].path})"] = its
    return variants


def check_comparable(
    folder: Path, variants: Mapping[str, Sequence[RunFolder]], is_sweep: bool
) -> list[str]:
    """Refuse runs that were merely gathered, and evaluated in different ways.

    A sweep was asked to compare its variants. For any folder, returns a warning of each way in
    which their tests differ that their names do not show.
    """
    tests = {name: _test_of(runs[0]) for name, runs in variants.items() if runs}
    keys = dict.fromkeys(key for test in tests.values() for key in test)
    differing = [key for key in keys if len({str(t.get(key)) for t in tests.values()}) > 1]
    unlike = [key for key in ALIKE if key in differing]
    if unlike and not is_sweep:
        key = unlike[0]
        found = ", ".join(f"{name} has {key}={test[key]}" for name, test in tests.items())
        if key == "task.name":
            raise ConfigError(f"These runs cannot be compared: {found}. Report each task apart.")
        command = shlex.join(["navsim", "eval", str(folder), "eval.sim=null", "eval.split=test"])
        raise ConfigError(
            f"These runs were not evaluated alike: {found}. To evaluate them alike: {command}"
        )
    named = set(re.findall(r"([\w.]+)=", " ".join(tests)))
    unnamed = [key for key in differing if not {key, key.partition(".")[0]} & named]
    if not unnamed or (is_sweep and not set(unnamed) & set(ALIKE)):
        return []
    return [f"Each was evaluated on its own test, and these differ in {', '.join(unnamed[:5])}."]


def _test_of(run: RunFolder) -> Tree:
    """Return the settings of its evaluation, by their keys."""
    config = run.config()
    evaluated = run.result().eval
    values = Identity.of(config, run.provenance()).values
    of_task = {key: v for key, v in values.items() if key.partition(".")[0] in TASK_PARTS}
    return {"eval.sim": evaluated.sim, "eval.split": evaluated.split} | of_task


def _by_folder(name: str, run: RunFolder) -> str:
    """Return a name from the run's folder, for a name that two variants have."""
    path = run.path.absolute()
    if "variant" not in run.provenance():
        return f"{path.parent.name}/{path.name}"
    return path.parents[1].name if name == "base" else f"{path.parents[1].name}/{name}"
