"""audited.json: what an audit's folder is for, so that another audit cannot take its place."""

from pathlib import Path
from typing import Any

from navsim.common.files import read_json, write_json
from navsim.common.tree import Tree, flatten
from navsim.config.run_config import RunConfig
from navsim.storage.identity import Identity, refuse_changes
from navsim.storage.migrations import keep_unrecorded_audit, unrecorded_audit
from navsim.storage.out import check_free

SUBJECT = "audited.json"
TRAININGS = "trainings"  # those that are finished, until the audit is

Policies = dict[str, str]  # the hash of each trained policy that it is given


def record_subject(out: Path, cfg: RunConfig, policies: Policies, steps: int | None) -> None:
    """`steps` is the budget of each training."""
    keep_unrecorded_audit(out)
    write_json(out / SUBJECT, _subject(cfg, policies) | {"steps": steps})


def recorded_steps(out: Path) -> int | None:
    steps: int | None = read_json(out / SUBJECT, "steps")["steps"]
    return steps


def check_same_audit(out: Path, cfg: RunConfig, policies: Policies) -> None:
    check_free(out, "an audit")
    if not any([*out.glob("audit.json"), *out.glob(f"{TRAININGS}/*.pt")]):
        return  # nothing would be lost
    if (out / SUBJECT).is_file():
        there = _identity(read_json(out / SUBJECT, "config", "hashes", "policies"))
        changes = there.changes(_identity(_subject(cfg, policies)))
        # An audit may go further than the one that it replaces.
        skipped = {key for key in ("audit.search", "audit.mends") if not there.values[key]}
        refuse_changes(out, "audit", {k: text for k, text in changes.items() if k not in skipped})
    elif saved := unrecorded_audit(out):
        weights = {name: e.weight_at(cfg.last_step) for name, e in cfg.reward.entries.items()}
        now: Tree = {"task": cfg.task_name, "sim": cfg.audit_sim, "weights": weights}
        now["gamma"] = cfg.settings.gamma
        there = Identity(flatten(saved), {})
        refuse_changes(out, "audit", there.changes(Identity(flatten(now), {})))


def _subject(cfg: RunConfig, policies: Policies) -> dict[str, Any]:
    return {"config": cfg.to_dict(), "hashes": cfg.hashes, "policies": policies}


def _identity(subject: dict[str, Any]) -> Identity:
    identity = Identity.of(subject["config"], subject["hashes"])
    settings = {
        k: v for k, v in subject["config"]["audit"].items() if k not in ("enabled", "solve")
    }
    identity.values.update(flatten(settings, "audit."))
    identity.values.update({f"the policy of {n}": h[:10] for n, h in subject["policies"].items()})
    return identity
