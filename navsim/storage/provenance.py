"""provenance.json: all that is needed, beside the config, to tell how a run came about."""

import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from navsim.common.registry import ENTRY_POINT_GROUP
from navsim.common.secrets import hidden
from navsim.config.run_config import Hashes, RunConfig
from navsim.env.settings import Rules
from navsim.env.task import Task

PACKAGES = ("torch", "numpy", "numba", "pybullet", "hydra-core", "omegaconf", "wandb")


class SweepLabels(TypedDict, total=False):
    """A run's place in a sweep."""

    variant: str
    overrides: list[str]


class Provenance(Hashes, SweepLabels):
    """The content of provenance.json."""

    command: list[str]
    python: str
    packages: dict[str, str]
    git_commit: str | None
    choices: dict[str, str]  # the option of each config group
    aliases: dict[str, Any]
    set_by_user: list[str] | None
    workers: int | None
    model_notes: list[str]
    deployment: dict[str, Any]
    revision: NotRequired[int]  # of navsim's defaults
    signature: NotRequired[str | None]
    # Only a training records this:
    trained_files: NotRequired[list[str]]
    # Only an evaluation records these:
    run: NotRequired[str]  # where the policy came from
    policy: NotRequired[str]  # its hash
    unseen: NotRequired[bool]  # its training never saw the scene's files


def provenance(cfg: RunConfig) -> Provenance:
    """Return what is recorded of any run of that config that this process starts."""
    recorded = {
        "command": _command(),
        "python": platform.python_version(),
        "packages": _versions() | dict(cfg.task.package_versions()),
        "git_commit": _git_commit(),
        "choices": dict(cfg.origin.choices),
        "aliases": dict(cfg.origin.aliases),
        "set_by_user": sorted(cfg.origin.set_by_user),
        "workers": cfg.origin.workers,
        "model_notes": list(cfg.task.model_notes()),
        "deployment": deployment_of(cfg.task, cfg.rules),
        **cfg.hashes,
    }
    return cast(Provenance, recorded)


def labels_in(recorded: Provenance) -> SweepLabels:
    """Return a run's place in its sweep, which is empty for a run on its own."""
    if "variant" not in recorded:
        return {}
    return {"variant": recorded["variant"], "overrides": recorded.get("overrides", [])}


def deployment_of(task: Task, rules: Rules) -> dict[str, Any]:
    """Return what an exported controller must know.

    That includes any success rule in the config, which the controller cannot follow.
    """
    deployment = dict(task.deployment())
    if rules.success:
        deployment["success"] = rules.success
    return deployment


def _command() -> list[str]:
    """Return this process's command line, with any secrets hidden."""
    program, *words = sys.argv
    is_ours = Path(program).stem == "navsim" or Path(program).match("navsim/__main__.py")
    return ["navsim" if is_ours else program, *map(hidden, words)]


def _versions() -> dict[str, str]:
    installed = metadata.entry_points(group=ENTRY_POINT_GROUP)
    versions = {entry.dist.name: entry.dist.version for entry in installed if entry.dist}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _git_commit() -> str | None:
    """Return the commit of the working directory, with -dirty if it has changes."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    except OSError:
        return None
