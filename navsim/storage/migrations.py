"""All that navsim knows of work saved by earlier versions. Other modules see today's form."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from navsim.common.errors import ConfigError
from navsim.common.files import file_hash, read_json
from navsim.common.registry import REGISTERED
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.env.types import Actions
from navsim.reward.building import ExpressionTerm, field_names
from navsim.reward.term import TERMS
from navsim.storage.provenance import Provenance

REVISION = 4  # of the defaults. A run records it in provenance.json, unless it is the first
GREY = "scene.unexplored_is_wall"
LIMITS = "robot.urdf_limits"
RANGE = "task.action_range"
SIGHT = "task.sees_through_walls"
ROAM = "scene.pedestrians_roam"
PLAIN_PPO = {"learner.overshoot_penalty": 0.0, "learner.subsample": 1.0}
# The revision that changed each default, and its value before that.
CHANGED_IN = {GREY: 2, LIMITS: 2, RANGE: 2, SIGHT: 3, ROAM: 3, **dict.fromkeys(PLAIN_PPO, 4)}
MAIN_METRICS_SINCE = 4
EARLIER_VALUES = {GREY: False, LIMITS: False, SIGHT: True, ROAM: False, **PLAIN_PPO}
EARLIER_DEFAULTS = {
    "steps": (600_000, 1_000_000, 1_500_000, 2_500_000, 3_000_000),
    "num_envs": (8, 256),
    "learner.hidden": ([128, 128],),
    "learner.clip": (0.2,),
    "learner.entropy": (0.003, 0.005),
    "learner.gae_lambda": (0.9,),
    "learner.rollout": (128,),
    "learner.epochs": (2,),
    "learner.minibatch": (1024, 2048),
    "learner.learning_rate": (4e-3, 8e-3),
}
# The metrics that had a unit, when results did not yet record it.
EARLIER_UNITS = {
    "episode_length": "steps",
    "steps_to_finish": "steps",
    "time_to_goal": "s",
    "time_in_personal_space": "s",
    "time_off_sidewalk": "s",
    "min_clearance": "m",
    "min_pedestrian_distance": "m",
    "linear_jerk": "m/s³",
    "angular_jerk": "rad/s³",
    "speed_near_pedestrians": "m/s",
    "goals_per_minute": "1/min",
}
OF_A_TRAINING = ("validation_success_rate", "best", "audit", "wandb")
PAGE_MARK = b"This page needs JavaScript. The JSON file beside it has the same figures."
SAME_COMMAND = 10  # seconds. A file that changed later than that was edited
EARLIER = "earlier"


def migrated_config(config: Tree, run: Path) -> Tree:
    config = with_implied(config, saved=config, run=run)
    if config.get("compare") == "success_rate" and _revision_of(run) < MAIN_METRICS_SINCE:
        config = config | {"compare": None}  # it was the default, and not the user's choice
    return _with_nested_parameters(config, run)


def _revision_of(run: Path) -> int:
    revision: int = read_json(run / "provenance.json").get("revision", 1)
    return revision


def migrated_provenance(origin: Tree) -> Tree:
    defaults: Tree = {
        "classes": {},
        "modules": {},
        "model_notes": [],
        "set_by_user": None,
        "file_keys": ["scene.path", "robot.urdf"],
    }
    return {**defaults, **origin}


def set_by_user(origin: Provenance, values: Tree) -> set[str]:
    """Return the keys of a run's flat config that the user set.

    An older run did not record them, so there all count but the known defaults.
    """
    if origin["set_by_user"] is not None:
        return set(origin["set_by_user"])
    typed = {str(word).partition("=")[0].lstrip("+-") for word in origin.get("command", [])}
    defaults = {key for key, earlier in EARLIER_DEFAULTS.items() if values.get(key) in earlier}
    return typed | (values.keys() - defaults - CHANGED_IN.keys())


def workers_of(origin: Provenance, config: Tree) -> int | None:
    """Return the `workers` that the user set. An older sweep's job saved only its own 1."""
    is_sweep_job = "variant" in origin
    configured = None if is_sweep_job else config.get("workers")
    workers = origin.get("workers", configured)
    return workers if isinstance(workers, int) else None


def migrated_checkpoint(data: Tree) -> Tree:
    if "learner_name" not in data:
        name = "q_learning" if "observations" in data["policy_state"] else "ppo"
        data = data | {"learner_name": name, "steps": int(data["learner"]["steps"])}
    for cost in data.get("adaptation", {}).get("costs", {}).values():
        # An older cost had no limit. It gets one at the next validation.
        slopes = cost.pop("slopes", {})
        cost.setdefault("aims", {metric: (slope, 0.0, 0.0) for metric, slope in slopes.items()})
    return data


def state_for_init(checkpoint: Tree) -> Tree:
    """Return a checkpoint's learner state, with the policy that its run reported.

    Under `require`, an older run chose an earlier policy, and kept the last learner's state.
    """
    state: Tree = checkpoint["learner"]
    chosen = checkpoint["adaptation"].get("chosen", {})
    reports_chosen = checkpoint["policy_state"] is chosen.get("policy_state")
    if not reports_chosen or "learner" in chosen or chosen["steps"] == checkpoint["steps"]:
        return state
    if checkpoint["learner_name"] != "ppo":
        raise ConfigError(
            f"That run reported its policy of step {chosen['steps']:,}, and an older navsim kept "
            "too little of it to train on from. Train that run again, into a new out."
        )
    actor = {f"0.{key}": value for key, value in checkpoint["policy_state"].items()}
    return state | {"model": state["model"] | actor}


def chosen_learner_state(chosen: Tree, last_state: Tree) -> Tree:
    """Return the learner's state at the policy that `require` chose.

    An older run did not keep it, so there the last state stands in.
    """
    state: Tree = chosen.get("learner", last_state)
    return state


def migrated_result(result: Tree) -> Tree:
    for key in result.keys() & {"eval", "eval_in_training_sim"}:
        if isinstance(result[key], dict) and "units" not in result[key]:
            result[key]["units"] = dict(EARLIER_UNITS)
    for entry in result.get("requirements", []):
        if "metrics" not in entry:
            entry |= _requirement_values(entry, result["eval"])
    return {"checkpoint": "last", "warnings": [], **dict.fromkeys(OF_A_TRAINING), **result}


def migrated_tune(result: Tree) -> Tree:
    conflicts = [{"correlation": None, **conflict} for conflict in result.get("conflicts", [])]
    return {"preset_is_overruled": False, **result, "conflicts": conflicts}


def migrated_audit(audit: Tree) -> Tree:
    return {"partial": False, "warnings": [], **audit}


def changed_defaults(config: Tree, saved: Tree) -> set[str]:
    """Return the keys with a changed default that a config could take from `saved`."""
    values = flatten(config)
    if values.get("task.id") != saved.get("task.id"):
        return set()
    return _uses(config) - values.keys()


def with_implied(config: Tree, saved: Tree, run: Path) -> Tree:
    """Give a config the defaults under which an older run, with the config `saved`, was trained."""
    keys = (_uses(saved) & _uses(config)) - flatten(config).keys()
    if not keys:
        return config
    revision = _revision_of(run)
    keys = {key for key in keys if revision < CHANGED_IN[key]}
    implied: Tree = {key: value for key, value in EARLIER_VALUES.items() if key in keys}
    if RANGE in keys:
        action_range = flatten(saved).get(RANGE) or _action_range(run)
        if action_range:
            implied[RANGE] = action_range
    return merge(config, *(nest(key, value) for key, value in implied.items()))


def predates_learning_defaults(config: Tree) -> bool:
    """Return whether a saved config is from before PPO's settings and budgets last changed."""
    values = flatten(config)
    return values.get("learner.name") == "ppo" and not PLAIN_PPO.keys() <= values.keys()


def unrecorded_audit(out: Path) -> Tree | None:
    """Return all that an audit with no audited.json says of its config."""
    if (out / "audited.json").is_file() or not (out / "audit.json").is_file():
        return None
    keys = ("task", "sim", "weights", "gamma")
    saved = read_json(out / "audit.json", *keys)
    return {key: saved[key] for key in keys}


def keep_unrecorded_audit(out: Path) -> None:
    """Set aside an audit that recorded no config.

    It may be of another scene or robot, so a new audit must not replace it.
    """
    if unrecorded_audit(out):
        (out / EARLIER).mkdir(exist_ok=True)
        for file in [*out.glob("report.html"), out / "audit.json"]:
            file.replace(out / EARLIER / file.name)


def files_before_ledger(folder: Path) -> dict[str, str | None]:
    """Return the files that an older navsim wrote there. It wrote a JSON file with each set."""
    names: list[str] = []
    for index, fixed_names in (
        ("figures.json", ()),
        ("summary.json", ("summary.csv", "curves.csv")),
        ("policy.json", ("policy.pt2",)),
    ):
        with suppress(ConfigError):
            listed = [index, *fixed_names, *read_json(folder / index).get("files", [])]
            until = (folder / index).stat().st_mtime + SAME_COMMAND
            names += [name for name in listed if _is_unchanged_since(folder / name, until)]
    page = folder / "report.html"
    if page.is_file() and PAGE_MARK in page.read_bytes():
        names.append(page.name)
    return {name: file_hash(folder / name) for name in names}


def _is_unchanged_since(file: Path, time: float) -> bool:
    return file.is_file() and file.stat().st_mtime <= time


def _uses(config: Tree) -> set[str]:
    """Return the keys whose default has changed, and that this config has a use for."""
    values = flatten(config)
    uses = {
        GREY: values.get("scene.type") == "map",
        LIMITS: values.get("robot.urdf"),
        RANGE: values.get("task.name") == "gym" and "task.id" in values,
        SIGHT: values.get("task.name") == "navigation" and values.get("scene.pedestrians"),
        ROAM: values.get("scene.type") in ("layout", "map") and values.get("scene.pedestrians"),
        **dict.fromkeys(PLAIN_PPO, values.get("learner.name") == "ppo"),
    }
    return {key for key, is_used in uses.items() if is_used}


def _requirement_values(entry: Tree, evaluation: Tree) -> Tree:
    """Return each metric's mean. An older run gave a compound requirement's margin as its value."""
    from navsim.config.requirements import requirements_in  # it imports torch

    (requirement,) = requirements_in(entry["text"])
    means = {
        **{f"{name}_rate": rate for name, rate in evaluation["outcomes"].items()},
        **{f"reward_raw/{name}": term["raw"] for name, term in evaluation["terms"].items()},
        "episode_length": evaluation["episode_length"],
        **evaluation["metrics"],
    }
    metrics = {
        name: {"mean": means[name], "low": None, "high": None}
        for name in requirement.metrics
        if name in means
    }
    if requirement.has_value:
        return {"metrics": metrics}
    return {"metrics": metrics, "value": None, "low": None, "high": None}


def _action_range(run: Path) -> list[list[float]] | None:
    """Return the range to which an older run held unbounded actions, or None.

    Only a finished run says whether they were unbounded.
    """
    result = run / "result.json"
    if result.is_file():
        if not any("are unbounded" in text for text in read_json(result).get("warnings", [])):
            return None
    elif not (run / "checkpoint.pt").is_file():
        return None
    import torch  # most runs need not wait for it

    with suppress(Exception):  # a damaged checkpoint is reported when it is used
        saved = torch.load(run / "checkpoint.pt", map_location="cpu", weights_only=True)
        actions = Actions(**saved["actions"])
        return None if actions.levels else [list(actions.least), list(actions.limits)]
    return None


def _with_nested_parameters(config: Tree, run: Path) -> Tree:
    """Move a plugin's parameter called `when`, `as_difference` or `params` under `params`."""
    if not config.get("plugins") or "set_by_user" in read_json(run / "provenance.json"):
        return config
    for entry in config["rewards"]["terms"].values():
        cls: Any = REGISTERED.get((TERMS.what, entry.get("type")))
        reserved = field_names(cls) & entry.keys() & {"when", "as_difference", "params"}
        if reserved and cls is not ExpressionTerm:
            entry["params"] = {key: entry.pop(key) for key in sorted(reserved)}
    return config
