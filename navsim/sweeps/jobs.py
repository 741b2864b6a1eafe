"""What one job of a sweep does."""

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from navsim.agents.training import one_thread
from navsim.audits.quick import verdict_after_training, with_policy
from navsim.common.errors import ConfigError, RewardError
from navsim.common.files import write_json, write_text
from navsim.common.log import warn
from navsim.common.secrets import hidden
from navsim.config.run_config import RunConfig
from navsim.runs.evaluation import evaluate_checkpoint
from navsim.runs.memory import check_memory
from navsim.runs.reevaluation import Reevaluation
from navsim.runs.train import Context, Review, SweepPlace, train_run
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import RunFolder
from navsim.storage.held_out import is_unseen
from navsim.storage.provenance import SweepLabels
from navsim.storage.result import QuickVerdict, RunResult
from navsim.sweeps.naming import JobId, wandb_group
from navsim.sweeps.scores import RESCORED, return_under, scoring_of
from navsim.tracking.client import is_disabled, leave_shared_run
from navsim.workers.child import log_to
from navsim.workers.pool import Job
from navsim.workers.signals import raising_on_sigterm
from navsim.workers.worker import Worker

TRAINING = 0.7  # roughly the fraction of a job that comes before its evaluation
SCHEDULER_SIGNALS = ("SIGTERM", "SIGUSR1", "SIGUSR2")


@dataclass(frozen=True)
class SweepJob(Job):
    """A job that trains one seed of a variant, or evaluates a saved run again."""

    id: JobId
    out: Path  # the sweep's
    configs: bytes  # the baseline's and its own. Only its worker unpacks them, and so their code
    verdict: str | None = None  # of the quick audit
    uses_wandb: bool = False
    is_launched: bool = False  # by a scheduler, which may stop it and start it again
    is_shown: bool = False  # the sweep's page plays its episodes

    @classmethod
    def of(
        cls, job: JobId, out: Path, cfg: RunConfig, baseline: RunConfig, verdict: str | None = None
    ) -> Self:
        configs = pickle.dumps((baseline, cfg.replace(workers=1, seeds=None)))
        uses_wandb = not job.run and not is_disabled(cfg.settings.wandb)
        return cls(job, out, configs, verdict, uses_wandb)

    def modules(self) -> list[str]:
        modules = list(super().modules())
        if self.uses_wandb:
            modules += ["wandb", "plotly.graph_objects"]
        return modules

    def prepare(self, worker: Worker) -> None:
        self.id.error(self.out).unlink(missing_ok=True)
        # A scheduler signals every process of a job. What follows is for the launcher to decide.
        if self.is_launched:
            for name in SCHEDULER_SIGNALS:
                if hasattr(signal, name):
                    worker.submit(_ignore, name)
        worker.submit(log_to, self.id.log(self.out))
        worker.result()

    def run(self, on_progress: Callable[[float], None]) -> float | None:
        """Train or evaluate, and return the validation success rate of a training."""
        baseline, cfg = pickle.loads(self.configs)
        folder = self.id.folder(self.out)
        if self.id.run:
            source = RunFolder(Path(self.id.run))
            result = self._evaluate(cfg, source, folder)
        else:
            source = folder
            result = self._train(cfg, folder, on_progress)
        if return_under(scoring_of(baseline.to_dict(), baseline.hashes), folder) is None:
            _rescore(cfg, baseline, source, folder)
        return result.validation_success_rate

    def _evaluate(self, cfg: RunConfig, source: RunFolder, folder: RunFolder) -> RunResult:
        labels = SweepLabels(variant=self.id.variant, overrides=self.id.overrides)
        evaluation = Reevaluation(source, cfg).evaluation()
        return evaluation.write(folder, labels if self.id.overrides else {}, self.is_shown)

    def _train(
        self, cfg: RunConfig, folder: RunFolder, on_progress: Callable[[float], None]
    ) -> RunResult:
        place = SweepPlace(wandb_group(self.out), self.id.variant, self.id.overrides, self.is_shown)
        resumes = self.is_launched or "SLURM_RESTART_COUNT" in os.environ
        context = Context(place, review=partial(self._review, cfg), resumes=resumes)
        if self.is_launched:  # the others were checked on this machine already
            check_memory(cfg)
        leave_shared_run()
        with raising_on_sigterm():
            return train_run(cfg, folder, context, lambda _, done: on_progress(TRAINING * done))

    def _review(self, cfg: RunConfig, trained: Checkpoint) -> Review:
        """Review a job's policy. Only a loophole is worth the time that it takes to check it."""
        if self.verdict == "loophole":
            return Review(verdict_after_training(self.verdict, with_policy(cfg, trained)))
        return Review(QuickVerdict(self.verdict) if self.verdict else None)

    def fail(self, error: Exception) -> None:
        job = self.id
        message = hidden(str(error))
        with suppress(OSError):  # a full disk may be why it failed
            write_text(job.error(self.out), message)
        warn(f"{job.variant}, seed {job.seed} failed: {message} See {job.log(self.out)}")


class ComparisonJob(SweepJob):
    """A job that evaluates one policy of a comparison. Its `configs` are a PolicyEvaluation."""

    def run(self, on_progress: Callable[[float], None]) -> None:
        labels = SweepLabels(variant=self.id.variant, overrides=self.id.overrides)
        pickle.loads(self.configs).write(self.id.folder(self.out), labels, self.is_shown)


def showing_first_seeds(jobs: Sequence[SweepJob], planned: Sequence[JobId]) -> list[SweepJob]:
    """Return the jobs, with the first planned seed of each variant marked as the one to show."""
    first = {job.variant: job for job in reversed(planned)}
    return [replace(job, is_shown=job.id == first[job.id.variant]) for job in jobs]


def _ignore(name: str) -> None:
    signal.signal(signal.Signals[name], signal.SIG_IGN)


def _rescore(cfg: RunConfig, baseline: RunConfig, source: RunFolder, folder: RunFolder) -> None:
    """Play the evaluation again under a reward with terms that the run did not measure."""
    trained = Checkpoint.load(source.policy_file(cfg.settings.eval.checkpoint))
    observed = {name: kind for name, kind in cfg.derived.items() if name in trained.observed}
    derived = {**cfg.derived, **baseline.derived, **observed}
    rescored = replace(cfg, reward=baseline.reward, derived=derived)
    rescored = rescored.replace(gamma=baseline.settings.gamma)
    with suppress(ConfigError, RewardError), one_thread():  # its reward may be for another task
        evaluation = evaluate_checkpoint(
            rescored, trained, rescored.eval_sim, is_unseen(cfg, source)
        )
        scoring = scoring_of(baseline.to_dict(), baseline.hashes)
        write_json(
            folder.path / RESCORED, {"scoring": scoring, "return": evaluation.summary.mean_return}
        )
