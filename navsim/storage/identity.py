"""Whether two runs are the same run: by what their configs mean, and by their code and files."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from navsim.common.errors import ConfigError
from navsim.common.secrets import concealed, find_secrets
from navsim.common.settings import field_defaults, field_values
from navsim.common.tree import Tree, differences, flatten, merge
from navsim.config.run_config import Hashes, RunConfig, read_learner, read_run_settings
from navsim.config.task import TASK_PARTS, read_saved_task
from navsim.env.task import TASKS
from navsim.reward.config import RewardConfig
from navsim.storage.folder import RunFolder
from navsim.storage.out import check_free

# What cannot change a result. `zero` has become weights; plugins, files and init count by content.
INCIDENTAL = (
    *("out", "device", "workers", "wandb", "audit", "tune", "eval.video", "eval.gui"),
    *("seeds", "baseline", "compare", "ablate", "zero", "plugins", "init", "policies", "score"),
)


@dataclass(frozen=True)
class Identity:
    values: Tree  # by dotted key, everything that decides a result
    code: Mapping[str, str]  # hashes of classes and modules, which not every run has recorded

    @classmethod
    def of(cls, config: Tree, hashes: Hashes) -> Self:
        find_secrets(config, config)  # an older run may hold some
        incidental = (*INCIDENTAL, *hashes.get("file_keys", ()))
        prefixes = tuple(f"{name}." for name in incidental)
        values = {
            key: value
            for key, value in flatten(concealed(_with_defaults(config))).items()
            if not f"{key}.".startswith(prefixes)
        }
        values |= {f"the plugin {name}": digest[:10] for name, digest in hashes["plugins"].items()}
        values |= {f"the file {name}": digest[:10] for name, digest in hashes["files"].items()}
        init = hashes.get("init")
        if init:
            values["the policy in init"] = init["checkpoint"][:10]
        return cls(values, hashes["classes"] | hashes["modules"])

    def changes(self, new: Self) -> dict[str, str]:
        """Return what differs, and how."""
        changed = {
            key: f"was {before} and is now {after}"
            for key, (before, after) in differences(self.values, new.values).items()
        }
        edited = [name for name, code in self.code.items() if new.code.get(name, code) != code]
        return changed | {f"the {name}": "was defined differently" for name in edited}


def check_same_run(folder: RunFolder, cfg: RunConfig) -> None:
    """Refuse a folder that holds anything other than this very run."""
    check_free(folder.path, "a run")
    if not folder.is_started:
        return
    saved = Identity.of(folder.config(), folder.provenance())
    refuse_changes(folder.path, "run", saved.changes(Identity.of(cfg.to_dict(), cfg.hashes)))


def refuse_changes(out: Path, what: str, changes: Mapping[str, str]) -> None:
    """Raise a ConfigError that names the first three changes, if there are any."""
    if not changes:
        return
    described = [f"{key} {change}" for key, change in changes.items()]
    listed = "; ".join(described[:3])
    if len(described) > 3:
        listed += f"; and {len(described) - 3} more"
    raise ConfigError(f"{out} holds another {what}: {listed}. Choose another out.")


def _with_defaults(config: Tree) -> Tree:
    """Return a config with the keys that it leaves out, at their defaults.

    A part whose code is not loaded, or that no longer parses, counts as it was written.
    """
    defaults: Tree = {}
    with suppress(ConfigError):
        defaults |= field_values(read_run_settings(config))
    with suppress(ConfigError):
        defaults["learner"] = field_values(read_learner(config)[1])
    with suppress(ConfigError):
        built, rules, noise = read_saved_task(config)
        task_values = (
            field_values(built) if built else field_defaults(TASKS[config["task"]["name"]])
        )
        task = merge(field_values(rules), field_values(noise)) | task_values
        defaults |= {part: task.pop(part) for part in TASK_PARTS[1:] if part in config}
        defaults["task"] = task
    for name, entry in config["rewards"]["terms"].items():
        with suppress(ConfigError):
            term = RewardConfig.parse({"terms": {name: entry}}).terms[name]
            defaults = merge(defaults, {"rewards": {"terms": {name: field_values(term)}}})
    return merge(defaults, config)
