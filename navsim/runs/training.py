"""A run's training: its rows, its checkpoints, and what is saved when it is stopped."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import suppress

from navsim.agents.training import training_rows
from navsim.config.run_config import Recipe
from navsim.runs.build import learner_for, training_rollout
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.folder import Row, RunFolder
from navsim.runs.tracking.tracker import Tracker
from navsim.runs.validator import Validator

CHECKPOINT_SECONDS = 5

Watcher = Callable[[Row, float], None]  # the latest row, and the share of the budget spent


class Training:
    def __init__(
        self, recipe: Recipe, folder: RunFolder, saved: Checkpoint | None, tracker: Tracker
    ) -> None:
        self._recipe, self._folder, self._tracker = recipe, folder, tracker
        self._latest = saved  # as of the last row
        self._unsaved: list[Row] = []
        self._saved_at = -math.inf
        self.validator = Validator(recipe, folder)
        self.warnings: list[str] = []

    def run(self, watch: Watcher) -> Checkpoint:
        """Returns the last checkpoint. Whatever stops it, the last whole update is saved."""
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
        began = time.monotonic() - (self._latest.seconds if self._latest else 0)
        last = None
        with training_rollout(self._recipe, self._latest) as rollout:
            env, curricula = rollout.env, rollout.curricula
            learner = learner_for(self._recipe, rollout, self._latest)
            for row in training_rows(rollout, learner):
                # A copy, since the next update changes the networks in place.
                policy, state = copy.deepcopy((learner.policy.state_dict(), learner.state_dict()))
                interface = env.observed, env.actions, env.task.dt
                stages = dict(curricula.stages) if curricula else {}
                now = Checkpoint(policy, *interface, state, time.monotonic() - began, stages)
                if learner.progress == 1:
                    last = row, now
                    break
                if self.validator.is_due(row, learner.progress):
                    row |= self.validator.validate(now, learner.progress)
                self._record(row, now)
                watch(row, learner.progress)
        self.warnings += curricula.unfinished() if curricula else []
        if last:  # only now, when the training's environments are free for it
            row, now = last
            row |= self.validator.validate(now, 1)
            self._record(row, now)
            watch(row, 1)

    def _record(self, row: Row, checkpoint: Checkpoint) -> None:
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
