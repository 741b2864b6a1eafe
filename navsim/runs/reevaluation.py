"""Evaluates a saved run again, perhaps on another scene, simulator or reward."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from navsim.agents.policy import Policy
from navsim.common.errors import ConfigError
from navsim.common.files import file_hash
from navsim.common.log import collected_warnings
from navsim.config.overrides import key_of
from navsim.config.run_config import RunConfig
from navsim.env.history import newest
from navsim.runs.checks import check_config
from navsim.runs.compatibility import changed_meanings, check_fit
from navsim.runs.evaluation import PolicyEvaluation, PolicyOrigin
from navsim.runs.memory import check_memory
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.composing import RunComposer
from navsim.storage.folder import RunFolder
from navsim.storage.held_out import is_unseen
from navsim.storage.identity import Identity
from navsim.storage.migrations import workers_of
from navsim.storage.provenance import labels_in
from navsim.storage.warnings import edited_files, run_warnings
from navsim.workers.worker import available_cores

TRAINING_KEYS = ("steps", "seed", "seeds", "num_envs", "learner", "init", "curriculum")


@dataclass(frozen=True)
class Reevaluation:
    run: RunFolder
    cfg: RunConfig

    @classmethod
    def of(cls, composer: RunComposer, run: RunFolder, overrides: Sequence[str]) -> Self:
        """Compose the evaluation's config: the run's own, with these overrides."""
        texts = evaluation_overrides(overrides)
        run.config()  # a folder that is no run is refused as such, not for its checkpoint
        names = newest(Checkpoint.load(run.checkpoint).observed)
        # A policy sees what it was trained to see.
        for name in names:
            if "$" in name:  # Hydra would take it for an interpolation
                raise ConfigError(f"{run.checkpoint} is damaged: it observes {name!r}.")
        kept = [f"task.observations=[{','.join(names)}]", "init=null", "curriculum=null"]
        workers = workers_of(run.provenance(), run.config())
        if workers:  # it may have been trained on a larger machine
            kept.append(f"workers={min(workers, available_cores())}")
        return cls(run, replace(composer, run=run).compose([*kept, *texts]))

    @property
    def policy_file(self) -> Path:
        return self.run.policy_file(self.cfg.settings.eval.checkpoint)

    @property
    def default_name(self) -> str:
        """Return a folder's name, which is the same for the same evaluation."""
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

    def evaluation(self) -> PolicyEvaluation:
        run = self.run
        cfg = self.cfg
        provenance = self.run.provenance()
        checkpoint = Checkpoint.load(self.policy_file)
        with collected_warnings() as logged_warnings:
            unseen = is_unseen(cfg, run)
        origin = PolicyOrigin(
            source=str(run.path.absolute()),
            digest=file_hash(self.policy_file),
            steps=checkpoint.steps,
            seconds=checkpoint.seconds,
            rows=run.rows(),
            resumed=run.is_finished and run.result().resumed,
            labels=labels_in(provenance),
            warnings=[
                *run_warnings(run),
                *changed_meanings(cfg, run, checkpoint),
                *edited_files(provenance["files"], cfg.hashes["files"]),
                *edited_files(provenance["modules"], cfg.hashes["modules"]),
                *logged_warnings,
            ],
        )
        load = partial(_policy_in, self.policy_file)
        return PolicyEvaluation(cfg, load, origin, checkpoint.steps, unseen)


def _policy_in(file: Path) -> Policy:
    return Checkpoint.load(file).policy()


def evaluation_overrides(overrides: Sequence[str]) -> list[str]:
    """Return the overrides for an evaluation.

    With no training there is one simulator to choose, so `sim` stands for `eval.sim`.
    """
    for key in map(key_of, overrides):
        if key.partition(".")[0] in TRAINING_KEYS:
            raise ConfigError(
                f"An evaluation does not train, so {key} has no use. Try train --from."
            )
    return [f"eval.{text.lstrip('+')}" if key_of(text) == "sim" else text for text in overrides]
