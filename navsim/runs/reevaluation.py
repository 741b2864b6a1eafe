"""Evaluates a saved run again, perhaps on another scene, simulator or reward."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from navsim.agents.training import one_thread
from navsim.common.errors import ConfigError
from navsim.common.files import claim, file_hash
from navsim.common.log import hearing, log
from navsim.config.composer import Composer
from navsim.config.overrides import key_of
from navsim.config.run_config import MODEL, Recipe
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.checks import check_recipe
from navsim.runs.compatibility import changed_meanings, check_fit
from navsim.runs.evaluation import evaluate_checkpoint, save_episodes, success_report
from navsim.runs.folder import RunFolder
from navsim.runs.identity import Identity, check_same_run
from navsim.runs.memory import check_memory
from navsim.runs.provenance import provenance
from navsim.runs.video import view
from navsim.runs.warnings import caveats, edited_files

TRAINING_KEYS = ("steps", "seed", "seeds", "num_envs", "learner", "init", "curriculum")


@dataclass(frozen=True)
class Reevaluation:
    run: RunFolder
    recipe: Recipe

    @classmethod
    def of(cls, composer: Composer, run: RunFolder, overrides: Sequence[str]) -> Self:
        for key in map(key_of, overrides):
            if key.partition(".")[0] in TRAINING_KEYS:
                raise ConfigError(f"eval does not train, so {key} has no use. Try train --from.")
        run.config()  # a folder that is no run is refused as such, not for its checkpoint
        # Here there is one simulator to choose. And a policy sees what it was trained to see.
        texts = [
            f"eval.{text.lstrip('+')}" if key_of(text) == "sim" else text for text in overrides
        ]
        for name in (names := Checkpoint.load(run.checkpoint).observed):
            if "$" in name:  # Hydra would take it for an interpolation
                raise ConfigError(f"{run.checkpoint} is damaged: it observes {name!r}.")
        observed = f"task.observations=[{','.join(names)}]"
        return cls(
            run,
            replace(composer, run=run).compose([observed, "init=null", "curriculum=null", *texts]),
        )

    @property
    def policy_file(self) -> Path:
        return self.run.policy_file(self.recipe.config.eval.checkpoint)

    @property
    def default_name(self) -> str:
        """The same evaluation gets the same folder."""
        identity = Identity.of(self.recipe.to_dict(), self.recipe.hashes)
        text = json.dumps([vars(identity), file_hash(self.policy_file)], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def check(self) -> None:
        """Refuse a recipe under which the run's policy cannot be evaluated."""
        check_memory(self.recipe, trains=False)
        check_recipe(self.recipe, self.recipe.eval_sim)
        check_fit(self.recipe, Checkpoint.load(self.policy_file))

    def check_out(self, folder: RunFolder) -> None:
        check_same_run(folder, self.recipe)
        policy = file_hash(self.policy_file)
        if folder.is_started and folder.provenance().get("policy") != policy:
            raise ConfigError(
                f"{folder.path} holds a run, or another's result. Choose another out."
            )

    def write(self, folder: RunFolder, labels: dict[str, Any] | None = None) -> dict[str, Any]:
        """In a sweep, `labels` name its variant where that is not the run's."""
        recipe, origin = self.recipe, self.run.provenance()
        checkpoint = Checkpoint.load(self.policy_file)
        self.check_out(folder)
        with claim(folder.path), one_thread(), hearing() as said:
            unseen = is_unseen(recipe, self.run)
            evaluation = evaluate_checkpoint(recipe, checkpoint, recipe.eval_sim, unseen)
            unreported = success_report(evaluation, is_alone=labels is None)
            kept = {key: origin[key] for key in ("variant", "overrides") if key in origin}
            source = {
                "run": str(self.run.path.absolute()),
                "policy": file_hash(self.policy_file),
            }
            folder.start(recipe.to_dict(), provenance(recipe) | kept | (labels or {}) | source)
            folder.replace_rows(self.run.rows())
            save_episodes(recipe, evaluation, folder.path)
            view(recipe, checkpoint.policy(), folder.path, unseen)
            trained = self.run.result() if self.run.is_finished else {}
            notes = [
                *caveats(self.run),
                *changed_meanings(recipe, self.run, checkpoint),
                *edited_files(origin["files"], recipe.hashes["files"]),
                *edited_files(origin.get("modules", {}), recipe.hashes["modules"]),
                *recipe.task.preflight_warnings([recipe.eval_sim]),
                *evaluation.warnings,
                *said,
            ]
            folder.finish(
                {
                    "task": recipe.task_name,
                    "sim": recipe.config.sim,
                    "seed": recipe.config.seed,
                    "steps": checkpoint.steps,
                    "seconds": round(checkpoint.seconds, 2),
                    "resumed": trained.get("resumed", False),
                    "success_auc": trained.get("success_auc"),
                    "checkpoint": recipe.config.eval.checkpoint,
                    "eval": evaluation.summary,
                    **unreported,
                    "warnings": list(dict.fromkeys(notes)),
                }
            )
        return folder.result()


def is_unseen(recipe: Recipe, run: RunFolder) -> bool:
    """Whether the recipe's maps or worlds are other than those that the run had."""
    then, now = (
        {digest for name, digest in hashes["files"].items() if not name.startswith(MODEL)}
        for hashes in (run.provenance(), recipe.hashes)
    )
    if now != then and now & then:
        log.warning(
            "%d of the scene's %d files were also the run's, so this is no held-out test.",
            len(now & then),
            len(now),
        )
    return now != then
