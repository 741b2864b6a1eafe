"""From overrides to an audit that is checked and ready to run, in a folder that is free for it."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from navsim.audits.attack import Attacker
from navsim.audits.audit import Audit
from navsim.audits.budget import search_config, within_budget
from navsim.audits.candidates import Entrant
from navsim.audits.folder import (
    TRAININGS,
    PolicyHashes,
    check_same_audit,
    record_subject,
    recorded_steps,
)
from navsim.audits.forecast import Forecast
from navsim.audits.ranking import Ranking
from navsim.audits.reference import NAMED
from navsim.audits.runner import CandidateRunner
from navsim.common.errors import ConfigError
from navsim.common.files import file_hash
from navsim.common.log import collected_warnings, status, warn
from navsim.config.run_config import RunConfig
from navsim.runs.checks import check_config, check_training
from navsim.runs.compatibility import changed_meanings, check_readable
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.composing import RunComposer
from navsim.storage.folder import RunFolder
from navsim.storage.out import choose_out
from navsim.storage.warnings import warn_of
from navsim.workers.pool import Pool


@dataclass(frozen=True)
class AuditPlan:
    """An audit that has not yet begun.

    Attributes:
        cfg: The config whose reward is audited.
        out: The audit's folder.
        runner: It plays the scripts, and the trained policies that the audit was given.
        policies: The hashes of those policies.
        policy_warnings: What was said of them as they were loaded.
        task_warnings: What the task has to say before a run.
    """

    composer: RunComposer
    texts: Sequence[str]
    cfg: RunConfig
    out: Path
    runner: CandidateRunner
    policies: PolicyHashes
    policy_warnings: Collection[str]
    task_warnings: Sequence[str]

    @classmethod
    def of(cls, composer: RunComposer, texts: Sequence[str], run: RunFolder | None) -> Self:
        """Plan and check an audit. The policy of `run` joins the behaviours."""
        cfg = composer.compose(texts)
        check_config(cfg, cfg.audit_sim)
        task_warnings = cfg.task.preflight_warnings([cfg.audit_sim])
        out = choose_out(cfg.settings.out, "audit")
        runner = CandidateRunner(cfg, quick=not cfg.settings.audit.search)
        with collected_warnings() as policy_warnings:
            policies = _add_policies(runner, cfg, run)
        plan = cls(composer, texts, cfg, out, runner, policies, policy_warnings, task_warnings)
        plan.check_out()
        if cfg.settings.audit.search:
            check_training(plan.training, may_be_empty=True)
        return plan

    @property
    def training(self) -> RunConfig:
        """The config of its trainings, with the budget that suits the audit's simulator."""
        return self.composer.compose(self._training_texts)

    @property
    def _training_texts(self) -> list[str]:
        sim = self.cfg.audit_sim
        return [*self.texts, f"sim={sim}", f"eval.sim={sim}", "eval.video=false", "eval.gui=false"]

    def check_out(self) -> None:
        """Refuse a folder that holds other work."""
        check_same_audit(self.out, self.cfg, self.policies)

    def start_search(self) -> RunConfig:
        """Return the trainings' config within its budget, which a resumed audit keeps."""
        training = within_budget(self.training)
        finished = list((self.out / TRAININGS).glob("*.pt"))
        if finished:
            status.info(f"Resuming: {len(finished)} of its trainings are already done.")
            training = training.replace(steps=recorded_steps(self.out))
        record_subject(self.out, self.cfg, self.policies, training.settings.steps)
        return training

    def attacker(self, training: RunConfig, pool: Pool) -> Attacker:
        """Return what trains policies against the reward, on the workers of `pool`."""
        searching = search_config(self.composer, self._training_texts, training)
        return Attacker(training, self.runner, pool, (self.out / TRAININGS).absolute(), searching)

    def audit_by_scripts(self) -> Audit:
        """Carry out an audit that has no search."""
        record_subject(self.out, self.cfg, self.policies, None)
        return self.conclude(self.runner.ranking(self.cfg.reward), None)

    def conclude(self, ranking: Ranking, forecast: Forecast | None) -> Audit:
        """Return the verdict, unless the task never said whether an episode succeeded."""
        unreported = self.cfg.task.unreported_success(self.cfg.rules.success_inputs)
        if unreported and not ranking.reference:
            self.discard_trainings()  # so that `out` is free for the fix
            raise ConfigError(unreported)
        return Audit.of(self.cfg, ranking, forecast)

    def discard_trainings(self) -> None:
        shutil.rmtree(self.out / TRAININGS, ignore_errors=True)


def _add_policies(
    runner: CandidateRunner, cfg: RunConfig, source: RunFolder | None
) -> PolicyHashes:
    """Add the policies of --from and of audit.solve, and return their hashes."""
    runs = {}
    if source and source.checkpoint.is_file():
        runs["run"] = source
    if cfg.settings.audit.solve:
        runs[NAMED] = RunFolder(Path(cfg.settings.audit.solve))
    hashes = {}
    for name, run in runs.items():
        try:
            trained = Checkpoint.load(run.checkpoint)
            check_readable(cfg, trained)
        except ConfigError as error:
            if name == NAMED:
                raise ConfigError(f"audit.solve: {error}") from None
            warn(f"The run's policy is left out. {error}")
            continue
        warn_of(run)
        for note in changed_meanings(cfg, run, trained):
            warn(note)
        runner.entrants[name] = Entrant.trained(trained, "named" if name == NAMED else "run")
        hashes[name] = file_hash(run.checkpoint)
    return hashes
