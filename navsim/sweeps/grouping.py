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
    """Group the runs into named variants, each of runs that differ only in their seed."""
    groups = _group_by_identity(runs)
    varied = dict.fromkeys(key for other, _ in groups for key in groups[0][0].changes(other))
    naming_keys = list(varied) if len(varied) <= MOST_KEYS_IN_A_NAME else []
    named = []
    for identity, by_seed in groups:
        members = [by_seed[seed] for seed in sorted(by_seed)]
        saved_name = members[0].provenance().get("variant")
        settings = ",".join(f"{key}={identity.values.get(key)}" for key in naming_keys)
        named.append((saved_name or settings or members[0].path.name, members))

    counts = Counter(name for name, _ in named)
    variants = {}
    for name, members in named:
        if counts[name] > 1:
            name = _by_folder(name, members[0])
        if name in variants:
            name = f"{name} ({members[0].path})"
        variants[name] = members
    return variants


def _group_by_identity(runs: Sequence[RunFolder]) -> list[tuple[Identity, dict[int, RunFolder]]]:
    """Return each distinct identity, seed aside, with its first run of each seed."""
    groups: list[tuple[Identity, dict[int, RunFolder]]] = []
    for run in runs:
        identity = Identity.of(run.config(), run.provenance())
        seed = identity.values.pop("seed")
        for other, by_seed in groups:
            if not other.changes(identity):
                by_seed.setdefault(seed, run)
                break
        else:
            groups.append((identity, {seed: run}))
    return groups


def check_comparable(
    folder: Path, variants: Mapping[str, Sequence[RunFolder]], is_sweep: bool
) -> list[str]:
    """Refuse runs that were merely gathered, and evaluated in different ways.

    A sweep was asked to compare its variants. For any folder, returns a warning of each way in
    which their tests differ that their names do not show.
    """
    tests = {name: _test_of(runs[0]) for name, runs in variants.items() if runs}
    keys = dict.fromkeys(key for test in tests.values() for key in test)
    differing = [key for key in keys if len({str(test.get(key)) for test in tests.values()}) > 1]
    unlike = [key for key in ALIKE if key in differing]
    if unlike and not is_sweep:
        key = unlike[0]
        values = ", ".join(f"{name} has {key}={test[key]}" for name, test in tests.items())
        if key == "task.name":
            raise ConfigError(f"These runs cannot be compared: {values}. Report each task apart.")
        command = shlex.join(["navsim", "eval", str(folder), "eval.sim=null", "eval.split=test"])
        raise ConfigError(
            f"These runs were not evaluated alike: {values}. To evaluate them alike: {command}"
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
    task = {key: value for key, value in values.items() if key.partition(".")[0] in TASK_PARTS}
    return {"eval.sim": evaluated.sim, "eval.split": evaluated.split} | task


def _by_folder(name: str, run: RunFolder) -> str:
    """Return a name from the run's folder, for a name that two variants have."""
    path = run.path.absolute()
    if "variant" not in run.provenance():
        return f"{path.parent.name}/{path.name}"
    return path.parents[1].name if name == "base" else f"{path.parents[1].name}/{name}"
