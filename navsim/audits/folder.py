"""audited.json: what an audit's folder is for, so that another audit cannot take its place."""

from pathlib import Path
from typing import Any

from navsim.common.files import read_json, write_json
from navsim.common.tree import Tree, flatten
from navsim.config.run_config import Recipe
from navsim.runs.identity import Identity, refuse_changes
from navsim.runs.out import check_free

SUBJECT = "audited.json"
EARLIER = "earlier"
TRAININGS = "trainings"  # those that are finished, until the audit is

Policies = dict[str, str]  # the hash of each trained policy that it is given


def record_subject(out: Path, recipe: Recipe, policies: Policies, steps: int | None) -> None:
    """`steps` is the budget of each training."""
    if (out / "audit.json").is_file() and not (out / SUBJECT).is_file():
        # An older audit may be of another scene or robot, which it did not record.
        (out / EARLIER).mkdir(exist_ok=True)
        for file in [*out.glob("report.html"), out / "audit.json"]:
            file.replace(out / EARLIER / file.name)
    write_json(out / SUBJECT, _subject(recipe, policies) | {"steps": steps})


def recorded_steps(out: Path) -> int | None:
    steps: int | None = read_json(out / SUBJECT, "steps")["steps"]
    return steps


def check_same_audit(out: Path, recipe: Recipe, policies: Policies) -> None:
    check_free(out, "an audit")
    if not any([*out.glob("audit.json"), *out.glob(f"{TRAININGS}/*.pt")]):
        return  # nothing would be lost
    if (out / SUBJECT).is_file():
        there = _identity(read_json(out / SUBJECT, "config", "hashes", "policies"))
        changes = there.changes(_identity(_subject(recipe, policies)))
        # An audit may go further than the one that it replaces.
        skipped = {key for key in ("audit.search", "audit.mends") if not there.values[key]}
        refuse_changes(out, "audit", {k: text for k, text in changes.items() if k not in skipped})
    else:  # an older one, which recorded only these
        weights = {name: e.weight_at(recipe.last_step) for name, e in recipe.reward.entries.items()}
        now: Tree = {"task": recipe.task_name, "sim": recipe.audit_sim, "weights": weights}
        now["gamma"] = recipe.config.gamma
        saved = read_json(out / "audit.json", *now)
        there = Identity(flatten({key: saved[key] for key in now}), {})
        refuse_changes(out, "audit", there.changes(Identity(flatten(now), {})))


def _subject(recipe: Recipe, policies: Policies) -> dict[str, Any]:
    return {"config": recipe.to_dict(), "hashes": recipe.hashes, "policies": policies}


def _identity(subject: dict[str, Any]) -> Identity:
    identity = Identity.of(subject["config"], subject["hashes"])
    settings = {
        k: v for k, v in subject["config"]["audit"].items() if k not in ("enabled", "solve")
    }
    identity.values.update(flatten(settings, "audit."))
    identity.values.update({f"the policy of {n}": h[:10] for n, h in subject["policies"].items()})
    return identity
