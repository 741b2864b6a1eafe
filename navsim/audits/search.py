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
    """A job that trains one of an audit's policies."""

    aim: Aim
    cfg: RunConfig
    kept_in: Path | None = None  # a folder of finished ones, from which a stopped audit resumes

    def run(self, on_progress: Callable[[float], None]) -> Learnt:
        trained = self._load_or_train(on_progress)
        sustained = trained.validation["sustained"]
        return Learnt(
            checkpoint=trained,
            outcomes=trained.validation["outcomes"],
            sustained=SustainedReward(*sustained) if sustained else None,
        )

    def _load_or_train(self, on_progress: Callable[[float], None]) -> Checkpoint:
        if not self.kept_in:
            return self._train(on_progress)
        file = self.kept_in / f"{self._key()}.pt"
        if file.is_file():
            return Checkpoint.load(file)
        trained = self._train(on_progress)
        if not file.is_file():
            trained.save(file)
        return trained

    def _key(self) -> str:
        """Return a hash of everything that decides this training's result."""
        config = self.cfg.replace(out=None, workers=None).to_dict()
        text = json.dumps([self.aim, config], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @one_thread()
    def _train(self, on_progress: Callable[[float], None]) -> Checkpoint:
        """Train the policy. Its checkpoint keeps what was measured, and no trainer's state."""
        cfg = self.cfg.replace(workers=1)
        outcomes = {}
        manager: RewardManager | None = None
        if self.aim == "search_eager":
            cfg = replace(cfg, learner=cfg.learner.for_changing_reward())
            manager = SuccessSeekingReward(cfg)
        elif self.aim != "learner":  # it would never pass a stage, or unlearn a success
            cfg = cfg.replace(curriculum={}, init=None)
            if self.aim == "search_shy":
                manager = SuccessAvoidingReward(cfg)
            else:
                manager = ExploringReward(cfg)
        with training_env(cfg, manager=manager, curves=False) as env:
            trainer = trainer_for(cfg, env)
            for _, progress in train(env, trainer, cfg.settings.steps):
                on_progress(progress)
            trained = replace(checkpoint_of(cfg, env, trainer, 0), learner={}).reloaded()
        if self.aim == "learner":
            setup = evaluation_setup(cfg, cfg.settings.sim, "validation")
            with evaluation_env(cfg, setup, trained.steps) as env:
                outcomes = Validation.play(env, trained.policy(), EPISODES).rates
        sustained = tuple(manager.sustained) if isinstance(manager, ExploringReward) else None
        return replace(trained, validation={"outcomes": outcomes, "sustained": sustained})
