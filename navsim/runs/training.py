"""A run's training: its rows, its checkpoints, and what is saved when it is stopped."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from navsim.agents.training import train
from navsim.config.run_config import RunConfig
from navsim.runs.build import checkpoint_of, trainer_for, training_env
from navsim.runs.requirements.adaptation import Adaptation
from navsim.runs.validator import Validator
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import Row, RunFolder
from navsim.tracking.tracker import Tracker

CHECKPOINT_SECONDS = 5

Watcher = Callable[[Row, float], None]  # the latest row, and the fraction of the budget spent


class Training:
    """Trains one run, from the start or from a `saved` checkpoint, and records each update."""

    def __init__(
        self, cfg: RunConfig, folder: RunFolder, saved: Checkpoint | None, tracker: Tracker
    ) -> None:
        self._cfg = cfg
        self._folder = folder
        self._tracker = tracker
        self._latest = saved  # as of the last row
        self._unsaved: list[Row] = []
        self._saved_at = -math.inf
        self.validator = Validator(cfg, folder)
        self.warnings: list[str] = []

    def run(self, watch: Watcher) -> Checkpoint:
        """Train, and return the last checkpoint.

        Whatever stops it, the last whole update is saved.
        """
        try:
            self._train(watch)
        except BaseException:
            with suppress(OSError):  # a full disk may be what stopped it
                self._save()
            raise
        self._save()
        assert self._latest
        return self._latest

    def _train(self, watch: Watcher) -> None:
        """Run the training loop, and log, validate and save as it goes."""
        earlier_seconds = self._latest.seconds if self._latest else 0
        began = time.monotonic() - earlier_seconds
        cfg = self._cfg
        last = None
        adaptation = None
        with training_env(cfg, self._latest) as env:
            if cfg.settings.require:
                saved_state = self._latest.adaptation if self._latest else {}
                adaptation = Adaptation(cfg, env, saved_state)
                env.with_costs = adaptation.costs
                cfg = adaptation.learning_config
            trainer = trainer_for(cfg, env, self._latest)
            is_done = adaptation and adaptation.state.is_done
            updates = () if is_done else train(env, trainer, cfg.settings.steps)
            for row, progress in updates:
                checkpoint = checkpoint_of(cfg, env, trainer, time.monotonic() - began)
                if not self._latest:  # an unloadable state must show now, not after hours
                    checkpoint.reloaded().policy()
                if adaptation:
                    row, checkpoint = self._adapted(adaptation, row, checkpoint, progress)
                if progress == 1 or (adaptation and adaptation.state.is_done):
                    last = row, checkpoint
                    break
                if not adaptation and self.validator.is_due(row, progress):
                    row |= self.validator.validate(checkpoint, progress)
                self._record(row, checkpoint)
                watch(row, progress)
        if env.curricula:
            self.warnings += env.curricula.unfinished()
        if last:  # only now, when the training's environments are free for it
            row, checkpoint = last
            if not adaptation:
                row |= self.validator.validate(checkpoint, progress=1)
            self._record(row, checkpoint)
            watch(row, 1)

    def _adapted(
        self, adaptation: Adaptation, row: Row, checkpoint: Checkpoint, progress: float
    ) -> tuple[Row, Checkpoint]:
        """Adapt the costs if that is due. Return the row and the checkpoint, with their state."""
        row = row | adaptation.row()
        if adaptation.is_due(progress):
            curves, validated = self.validator.evaluate(checkpoint, progress)
            row |= curves | adaptation.adapt(checkpoint, validated, progress)
        checkpoint = replace(checkpoint, adaptation=adaptation.state_dict())
        if progress == 1:
            checkpoint = adaptation.final(checkpoint)
        return row, checkpoint

    def _record(self, row: Row, checkpoint: Checkpoint) -> None:
        """Log a row, and save its checkpoint if the last save was long enough ago."""
        self._folder.append_row(row)
        self._latest = checkpoint
        self._unsaved.append(row)
        if checkpoint.seconds - self._saved_at >= CHECKPOINT_SECONDS:
            self._save()

    def _save(self) -> None:
        if self._latest and self._unsaved:
            self._latest.save(self._folder.checkpoint)
            self._saved_at = self._latest.seconds
            # Only now: a resumed run repeats later steps, and W&B cannot take a row back.
            while self._unsaved:
                self._tracker.log(self._unsaved.pop(0))
