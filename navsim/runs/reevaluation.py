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
from navsim.common.log import recording, warn
from navsim.config.overrides import key_of
from navsim.config.run_config import MODEL, RunConfig
from navsim.env.history import newest
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.checks import check_config
from navsim.runs.compatibility import changed_meanings, check_fit
from navsim.runs.composing import RunComposer
from navsim.runs.evaluation import evaluate_checkpoint, result_of, save_episodes
from navsim.runs.folder import RunFolder
from navsim.runs.identity import Identity, check_same_run
from navsim.runs.memory import check_memory
from navsim.runs.provenance import provenance
from navsim.runs.result import RunResult
from navsim.runs.video import view
from navsim.runs.warnings import edited_files, run_warnings

TRAINING_KEYS = ("steps", "seed", "seeds", "num_envs", "learner", "init", "curriculum")


@dataclass(frozen=True)
class Reevaluation:
    run: RunFolder
    cfg: RunConfig

    @classmethod
    def of(cls, composer: RunComposer, run: RunFolder, overrides: Sequence[str]) -> Self:
        for key in map(key_of, overrides):
            if key.partition(".")[0] in TRAINING_KEYS:
                raise ConfigError(f"eval does not train, so {key} has no use. Try train --from.")
        run.config()  # a folder that is no run is refused as such, not for its checkpoint
        # Here there is one simulator to choose. And a policy sees what it was trained to see.
        texts = [
            f"eval.{text.lstrip('+')}" if key_of(text) == "sim" else text for text in overrides
        ]
        for name in (names := newest(Checkpoint.load(run.checkpoint).observed)):
            if "$" in name:  # Hydra would take it for an interpolation
                raise ConfigError(f"{run.checkpoint} is damaged: it observes {name!r}.")
        observed = f"task.observations=[{','.join(names)}]"
        return cls(
            run,
            replace(composer, run=run).compose([observed, "init=null", "curriculum=null", *texts]),
        )

    @property
    def policy_file(self) -> Path:
        return self.run.policy_file(self.cfg.settings.eval.checkpoint)

    @property
    def default_name(self) -> str:
        """The same evaluation gets the same folder."""
        identity = Identity.of(self.cfg.to_dict(), self.cfg.hashes)
        text = json.dumps(
            [identity.values, identity.code, file_hash(self.policy_file)], sort_keys=True
        )
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    def check(self) -> None:
        """Refuse a config under which the run's policy cannot be evaluated."""
        check_memory(self.cfg, trains=False)
        check_config(self.cfg, self.cfg.eval_sim)
        check_fit(self.cfg, Checkpoint.load(self.policy_file))

    def check_out(self, folder: RunFolder) -> None:
        check_same_run(folder, self.cfg)
        policy = file_hash(self.policy_file)
        if folder.is_started and folder.provenance().get("policy") != policy:
            raise ConfigError(
                f"{folder.path} holds a run, or another's result. Choose another out."
            )

    def write(self, folder: RunFolder, labels: dict[str, Any] | None = None) -> RunResult:
        """In a sweep, `labels` name its variant where that is not the run's."""
        cfg, origin = self.cfg, self.run.provenance()
        checkpoint = Checkpoint.load(self.policy_file)
        self.check_out(folder)
        with claim(folder.path), one_thread(), recording() as said:
            unseen = is_unseen(cfg, self.run)
            evaluation = evaluate_checkpoint(cfg, checkpoint, cfg.eval_sim, unseen)
            result = result_of(cfg, checkpoint, evaluation, self.run.rows(), labels is None)
            kept = {key: origin[key] for key in ("variant", "overrides") if key in origin}
            source = {
                "run": str(self.run.path.absolute()),
                "policy": file_hash(self.policy_file),
            }
            folder.start(cfg.to_dict(), provenance(cfg) | kept | (labels or {}) | source)
            folder.replace_rows(self.run.rows())
            save_episodes(cfg, evaluation, folder.path)
            view(cfg, checkpoint.policy(), folder.path, unseen)
            warnings = [
                *run_warnings(self.run),
                *changed_meanings(cfg, self.run, checkpoint),
                *edited_files(origin["files"], cfg.hashes["files"]),
                *edited_files(origin["modules"], cfg.hashes["modules"]),
                *cfg.task.preflight_warnings([cfg.eval_sim]),
                *evaluation.warnings,
                *said,
            ]
            resumed = self.run.is_finished and self.run.result().resumed
            folder.finish(replace(result, resumed=resumed, warnings=list(dict.fromkeys(warnings))))
        return folder.result()


def is_unseen(cfg: RunConfig, run: RunFolder) -> bool:
    """Whether the config's maps or worlds are other than those that the run had."""
    then, now = (
        {digest for name, digest in hashes["files"].items() if not name.startswith(MODEL)}
        for hashes in (run.provenance(), cfg.hashes)
    )
    if now != then and now & then:
        shared = f"{len(now & then)} of the scene's {len(now)} files"
        warn(f"{shared} were also the run's, so this is no held-out test.")
    return now != then
