"""Validates a policy as it trains, and keeps the best one.

When to validate is worked out from counts of steps and never from a clock, so that one seed gives
one set of curves.
"""

import math
from dataclasses import replace

from navsim.agents.evaluation import Evaluation, evaluate
from navsim.agents.validation import Validation
from navsim.config.run_config import RunConfig
from navsim.env.types import Setup
from navsim.runs.build import evaluation_env, evaluation_setup
from navsim.runs.trends import VALIDATION_SUCCESS
from navsim.storage.checkpoint import Checkpoint, Validated
from navsim.storage.folder import Row, RunFolder
from navsim.storage.result import BestPolicy

LENGTH = "validation/episode_length"
BUDGET = 0.09  # of the training's cost
MOST_POINTS = 20
FEWEST_POINTS = 5  # in a vectorised simulator, where they cost little however short the training
EPISODES = 100
# The costs of validation, in steps of training:
BATCH_STEP = 35  # a step of a batch, however few episodes are left in it
EPISODE_STEP = 0.5  # what each episode's step adds to that
IN_QUICKER_SIM = 0.1  # a factor on both, if training is in a slower simulator
SMALL_BATCH = 1.4  # an episode's step outside `fast`, in a smaller batch than training's
NOTABLE = 0.05  # a fall in the success rate


class Validator:
    def __init__(self, cfg: RunConfig, folder: RunFolder) -> None:
        """Take up from the rows and the best policy that are in the folder."""
        self._cfg = cfg
        self._folder = folder
        settings = cfg.settings
        self._episodes = 1 if cfg.task.finite else min(EPISODES, settings.eval.episodes)
        batch = self._episodes
        self._simulator = cfg.task.simulator_spec(cfg.quickest_sim)
        if self._simulator.has_costly_instances:  # its instances take memory, and its steps time
            batch = min(batch, math.ceil(settings.num_envs / 2))
            affordable = BUDGET * (settings.steps or 0) / (5 * cfg.task.max_steps)
            self._episodes = min(self._episodes, max(int(affordable), 2 * batch))
        elif not self._simulator.is_vectorised:
            batch = min(batch, cfg.evaluation_batch(settings.sim))
        self._setup = Setup(cfg.quickest_sim, batch, "validation")
        worlds = cfg.task.fixed_episodes(self._setup)
        if worlds:  # a part of the list would be no fair sample of it
            self._episodes = math.ceil(self._episodes / worlds) * worlds
        self._lengths = [row[LENGTH] for row in folder.rows() if LENGTH in row]
        self._best = Validated()
        if folder.best.is_file():
            self._best = Checkpoint.load(folder.best).validation
        self._progress = 0.0
        self._whole: Validation | None = None

    def is_due(self, row: Row, progress: float) -> bool:
        """Return whether another validation is far enough from the others, and affordable.

        `row` is the latest of training, and `progress` the fraction of its budget spent.
        """
        is_apart = min(progress - self._progress, 1 - progress) >= 1 / MOST_POINTS
        is_overdue = len(self._lengths) + 1 <= FEWEST_POINTS * progress
        if is_apart and is_overdue and self._simulator.is_vectorised:
            return True
        recent_lengths = self._lengths[-1:]
        if row.get("episode/length"):
            recent_lengths.append(row["episode/length"])
        expected_length = max(recent_lengths, default=self._cfg.task.max_steps)
        total_cost = sum(map(self._cost, [*self._lengths, expected_length]))
        return is_apart and total_cost <= BUDGET * row["env_steps"]

    def validate(self, checkpoint: Checkpoint, progress: float) -> Row:
        """Validate the policy, and return the keys to log."""
        settings = self._cfg.settings
        ends_in_training_sim = progress == 1 and self._setup.sim == settings.sim
        if ends_in_training_sim and settings.eval.split != "validation":
            validation = self.in_full(checkpoint).first(self._episodes)
        else:
            validation = self._play(checkpoint, self._setup, self._episodes)
        return self._record(checkpoint, validation, progress)

    def _record(self, checkpoint: Checkpoint, validation: Validation, progress: float) -> Row:
        """Keep the policy if it is the best so far, and return the keys to log.

        Of policies that do equally well, the later is kept.
        """
        row = validation.row()
        self._progress = progress
        self._lengths.append(row[LENGTH])
        if row[VALIDATION_SUCCESS] >= self._best.get("success_rate", 0):
            self._best = Validated(
                steps=checkpoint.steps,
                success_rate=row[VALIDATION_SUCCESS],
                episodes=len(validation.returns),
                sim=self._setup.sim,
            )
            replace(checkpoint, validation=self._best).save(self._folder.best)
        return row

    def evaluate(self, checkpoint: Checkpoint, progress: float) -> tuple[Row, Evaluation]:
        """Validate for `require`, with every metric, and with more episodes if they are cheap."""
        cfg = self._cfg
        setup = self._setup
        episodes = self._episodes
        if self._simulator.is_vectorised and not cfg.task.finite:
            setup = replace(setup, num_envs=2 * cfg.evaluation_batch(setup.sim))
            episodes = 2 * cfg.settings.eval.episodes
        with evaluation_env(cfg, setup, checkpoint.steps) as env:
            evaluation = evaluate(env, checkpoint.policy(), episodes)
        usual = Validation.from_evaluation(evaluation).first(self._episodes)
        return self._record(checkpoint, usual, progress), evaluation

    def in_full(self, last: Checkpoint) -> Validation:
        """Validate the last policy where it was trained, on as many episodes as the test has."""
        if self._whole is None:
            settings = self._cfg.settings
            setup = evaluation_setup(self._cfg, settings.sim, "validation")
            self._whole = self._play(last, setup, settings.eval.episodes)
        return self._whole

    @property
    def best(self) -> BestPolicy | None:
        best = self._best
        if not best:
            return None
        return BestPolicy(
            steps=best["steps"],
            success_rate=best["success_rate"],
            episodes=best["episodes"],
            sim=best["sim"],
        )

    def fall_from_best(self, last_row: Row) -> list[str]:
        """Return a warning if the last policy is worse than the best by more than chance."""
        if not (self._best and VALIDATION_SUCCESS in last_row):
            return []
        best = self._best["success_rate"]
        last = last_row[VALIDATION_SUCCESS]
        count = self._best["episodes"]
        error = math.sqrt((best * (1 - best) + last * (1 - last)) / count)
        if best - last < max(NOTABLE, 2 * error):
            return []
        return [
            f"Validation success fell from {best:.0%} at step {self._best['steps']:,} to "
            f"{last:.0%} at the end, on {count} episodes. This result is the last policy's. The "
            "better one is kept as best.pt: to use it, add eval.checkpoint=best to eval or export."
        ]

    def _play(self, checkpoint: Checkpoint, setup: Setup, episodes: int) -> Validation:
        with evaluation_env(self._cfg.replace(metrics={}), setup, checkpoint.steps) as env:
            return Validation.play(env, checkpoint.policy(), episodes)

    def _cost(self, mean_length: float) -> float:
        """Estimate what one validation costs, in training steps."""
        task = self._cfg.task
        settings = self._cfg.settings
        steps = self._episodes * mean_length
        if not self._simulator.is_vectorised:
            return SMALL_BATCH * steps
        cost = min(BATCH_STEP, settings.num_envs) * task.max_steps + EPISODE_STEP * steps
        if settings.sim == self._setup.sim:
            return cost / self._cfg.learner.step_cost
        return cost * IN_QUICKER_SIM
