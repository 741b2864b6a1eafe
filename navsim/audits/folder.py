"""audited.json: what an audit's folder is for, so that another audit cannot take its place."""

from pathlib import Path
from typing import Any

from navsim.common.files import read_json, write_json
from navsim.common.tree import Tree, flatten
from navsim.config.run_config import RunConfig
from navsim.storage.composing import LEARNING
from navsim.storage.identity import Identity, refuse_changes
from navsim.storage.migrations import (
    keep_unrecorded_audit,
    predates_learning_defaults,
    unrecorded_audit,
)
from navsim.storage.out import check_free

SUBJECT = "audited.json"
TRAININGS = "trainings"  # those that are finished, until the audit is

PolicyHashes = dict[str, str]  # the hash of each trained policy that it is given


def record_subject(out: Path, cfg: RunConfig, policies: PolicyHashes, steps: int | None) -> None:
    """Write down what is audited. `steps` is the budget of each training."""
    keep_unrecorded_audit(out)
    write_json(out / SUBJECT, _subject(cfg, policies) | {"steps": steps})


def recorded_steps(out: Path) -> int | None:
    steps: int | None = read_json(out / SUBJECT, "steps")["steps"]
    return steps


def check_same_audit(out: Path, cfg: RunConfig, policies: PolicyHashes) -> None:
    """Refuse a folder that holds other work, or an audit of something else."""
    check_free(out, "an audit")
    if not any([*out.glob("audit.json"), *out.glob(f"{TRAININGS}/*.pt")]):
        return  # nothing would be lost
    if (out / SUBJECT).is_file():
        _check_recorded(out, cfg, policies)
    else:
        _check_unrecorded(out, cfg)


def _check_recorded(out: Path, cfg: RunConfig, policies: PolicyHashes) -> None:
    subject = read_json(out / SUBJECT, "config", "hashes", "policies")
    saved = _identity(subject)
    changes = saved.changes(_identity(_subject(cfg, policies)))
    # An audit may go further than the one that it replaces.
    skipped = {key for key in ("audit.search", "audit.mends") if not saved.values[key]}
    if predates_learning_defaults(subject["config"]):  # it is repeated with today's
        learning = {key for key in changes if key.partition(".")[0] in LEARNING}
        skipped |= learning - cfg.origin.set_by_user
    refuse_changes(out, "audit", {key: text for key, text in changes.items() if key not in skipped})


def _check_unrecorded(out: Path, cfg: RunConfig) -> None:
    """Compare with an older audit, which wrote no audited.json."""
    saved = unrecorded_audit(out)
    if not saved:
        return
    weights = {name: entry.weight_at(cfg.last_step) for name, entry in cfg.reward.entries.items()}
    now: Tree = {
        "task": cfg.task_name,
        "sim": cfg.audit_sim,
        "weights": weights,
        "gamma": cfg.settings.gamma,
    }
    changes = Identity(flatten(saved), {}).changes(Identity(flatten(now), {}))
    refuse_changes(out, "audit", changes)


def _subject(cfg: RunConfig, policies: PolicyHashes) -> dict[str, Any]:
    return {"config": cfg.to_dict(), "hashes": cfg.hashes, "policies": policies}


def _identity(subject: dict[str, Any]) -> Identity:
    identity = Identity.of(subject["config"], subject["hashes"])
    audit = subject["config"]["audit"]
    settings = {key: value for key, value in audit.items() if key not in ("enabled", "solve")}
    identity.values.update(flatten(settings, "audit."))
    for name, policy_hash in subject["policies"].items():
        identity.values[f"the policy of {name}"] = policy_hash[:10]
    return identity
