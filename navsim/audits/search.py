"""Trains the policies of an audit: for success, against it, and under the reward as it is."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from navsim.agents.training import one_thread, train
from navsim.agents.validation import Validation
from navsim.audits.candidates import Search
from navsim.audits.ranking import SustainedReward
from navsim.audits.search_rewards import (
    ExploringReward,
    SuccessAvoidingReward,
    SuccessSeekingReward,
)
from navsim.config.run_config import RunConfig
from navsim.reward.manager import RewardManager
from navsim.runs.build import (
    checkpoint_of,
    evaluation_env,
    evaluation_setup,
    trainer_for,
    training_env,
)
from navsim.storage.checkpoint import Checkpoint
from navsim.workers.pool import Job

EPISODES = 200  # on which a learner is evaluated

Aim = Literal["learner", Search]


class Learnt(NamedTuple):
    checkpoint: Checkpoint
    outcomes: dict[str, float]  # of a plain learner, on validation episodes
    sustained: SustainedReward | None  # the best that random exploration found


@dataclass(frozen=True)
class PolicyTraining(Job):
    aim: Aim
    cfg: RunConfig
    kept_in: Path | None = None  # a folder of finished ones, from which a stopped audit resumes

    def run(self, on_progress: Callable[[float], None]) -> Learnt:
        file = self.kept_in and self.kept_in / f"{self._key()}.pt"
        trained = Checkpoint.load(file) if file and file.is_file() else self._train(on_progress)
        if file and not file.is_file():
            trained.save(file)
        outcomes = trained.validation["outcomes"]
        sustained = trained.validation["sustained"]
        return Learnt(trained, outcomes, sustained and SustainedReward(*sustained))

    def _key(self) -> str:
        text = json.dumps(
            [self.aim, self.cfg.replace(out=None, workers=None).to_dict()], sort_keys=True
        )
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @one_thread()
    def _train(self, on_progress: Callable[[float], None]) -> Checkpoint:
        """The checkpoint keeps what was measured, and none of the trainer's state."""
        cfg = self.cfg.replace(workers=1)
        outcomes = {}
        manager: RewardManager | None = None
        if self.aim == "search_eager":
            cfg = replace(cfg, learner=cfg.learner.for_changing_reward())
            manager = SuccessSeekingReward(cfg)
        elif self.aim != "learner":  # it would never pass a stage, or unlearn a success
            cfg = cfg.replace(curriculum={}, init=None)
            manager = (SuccessAvoidingReward if self.aim == "search_shy" else ExploringReward)(cfg)
        with training_env(cfg, manager=manager, curves=False) as env:
            trainer = trainer_for(cfg, env)
            for _, progress in train(env, trainer, cfg.settings.steps):
                on_progress(progress)
            trained = replace(checkpoint_of(cfg, env, trainer, 0), learner={}).reloaded()
        if self.aim == "learner":
            setup = evaluation_setup(cfg, cfg.settings.sim, "validation")
            with evaluation_env(cfg, setup, trained.steps) as env:
                outcomes = Validation.of(env, trained.policy(), EPISODES).rates
        sustained = tuple(manager.sustained) if isinstance(manager, ExploringReward) else None
        return replace(trained, validation={"outcomes": outcomes, "sustained": sustained})
