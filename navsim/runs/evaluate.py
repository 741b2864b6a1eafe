"""Evaluates a saved run again, perhaps on another scene, simulator or reward."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from navsim.config.compose import Composer
from navsim.config.recipe import Recipe
from navsim.config.trial import try_out
from navsim.errors import ConfigError
from navsim.learn.training import one_thread
from navsim.records.checkpoint import Checkpoint
from navsim.records.folder import RunFolder
from navsim.runs.identity import check_out, content_hashes, identity_of, provenance
from navsim.runs.judge import judge, record
from navsim.runs.video import view
from navsim.storage import claim, file_hash

TRAINING_KEYS = ("steps", "seed", "seeds", "num_envs", "learner")


@dataclass(frozen=True)
class Reevaluation:
    run: RunFolder
    recipe: Recipe
    checkpoint: Checkpoint

    @classmethod
    def plan(cls, run: RunFolder, overrides: Sequence[str], config_dirs: Sequence[Path]) -> Self:
        """Check that the run's policy can be judged under these overrides."""
        keys = [text.lstrip("+").partition("=")[0] for text in overrides]
        if futile := [key for key in keys if key.partition(".")[0] in TRAINING_KEYS]:
            raise ConfigError(f"eval does not train, so {futile[0]} has no use. Try train --from.")
        run.config()  # a folder that is no run is refused as such, not for its checkpoint
        checkpoint = Checkpoint.load(run.checkpoint)
        # Here there is one simulator to choose. And a policy sees what it was trained to see.
        texts = [f"eval.{t}" if key == "sim" else t for key, t in zip(keys, overrides, strict=True)]
        observed = f"task.observations=[{','.join(checkpoint.observed)}]"
        recipe = Composer(config_dirs, run.path).compose([observed, *texts])
        try_out(recipe, recipe.eval_sim)
        _check_fit(recipe, checkpoint)
        return cls(run, recipe, checkpoint)

    @property
    def default_name(self) -> str:
        """The same evaluation gets the same folder."""
        decisive = identity_of(self.recipe)
        text = json.dumps([decisive, self.checkpoint.steps], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def check(self, folder: RunFolder) -> None:
        check_out(folder, self.recipe)
        policy = file_hash(self.run.checkpoint)
        if folder.is_started and folder.provenance().get("policy") != policy:
            raise ConfigError(
                f"{folder.path} holds a run, or another's result. Choose another out."
            )

    def write(self, folder: RunFolder) -> dict[str, Any]:
        recipe, policy, origin = self.recipe, self.checkpoint.policy(), self.run.provenance()
        unseen = is_unseen(recipe, self.run)
        self.check(folder)
        with claim(folder.path), one_thread():
            manager = recipe.manager(self.checkpoint.steps)
            evaluation = judge(recipe, manager, policy, recipe.eval_sim, unseen)
            kept = {key: origin[key] for key in ("variant", "overrides") if key in origin}
            source = {
                "run": str(self.run.path.absolute()),
                "policy": file_hash(self.run.checkpoint),
            }
            folder.start(recipe.config.to_dict(), provenance(recipe) | kept | source)
            folder.replace_rows(self.run.rows())
            record(recipe, evaluation, folder.path)
            view(recipe, policy, folder.path, unseen)
            trained = self.run.result() if self.run.is_finished else {}
            folder.finish(
                {
                    "task": recipe.config.task["name"],
                    "sim": recipe.config.sim,
                    "seed": recipe.config.seed,
                    "steps": self.checkpoint.steps,
                    "seconds": round(self.checkpoint.seconds, 2),
                    "resumed": trained.get("resumed", False),
                    "success_auc": trained.get("success_auc"),
                    "eval": evaluation.summary,
                }
            )
        return folder.result()


def is_unseen(recipe: Recipe, run: RunFolder) -> bool:
    """Whether the recipe's maps or worlds are other than those that the run had."""
    then = set(run.provenance()["files"].values())
    now = set(content_hashes(recipe)["files"].values())
    if now != then and now & then:
        logging.getLogger("navsim").warning(
            "%d of the scene's %d files were also the run's, so this is no held-out test.",
            len(now & then),
            len(now),
        )
    return now != then


def _check_fit(recipe: Recipe, checkpoint: Checkpoint) -> None:
    with recipe.specimen() as env:
        now = {name: quantity.shape for name, quantity in env.observed.items()}
    then = {name: quantity.shape for name, quantity in checkpoint.observed.items()}
    if list(now.items()) != list(then.items()):
        raise ConfigError(
            f"The policy was trained to see {then}, and would now see {now}. "
            "Keep the run's robot and task.observations."
        )
