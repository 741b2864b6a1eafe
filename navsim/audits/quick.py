"""The audit before training: the scripts alone, with no search and no fixes."""

from collections.abc import Iterator, Mapping

from navsim.agents.training import one_thread
from navsim.audits.audit import Audit
from navsim.audits.candidates import Entrant
from navsim.audits.findings import rival_findings
from navsim.audits.manners import MannerFinder
from navsim.audits.runner import CandidateRunner
from navsim.common.errors import ConfigError, RewardError
from navsim.common.log import muted, warn
from navsim.config.run_config import RunConfig
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.result import MannerResult, QuickVerdict

POLICY = "run"
GRAVITY = {"fragile": 1, "loophole": 2}
UNPLAYED = {"rewards", "zero", "seed", "learner", "num_envs", "out"}  # no script depends on them


def wants_quick_audit(cfg: RunConfig) -> bool:
    """Return whether to run the quick audit. It is skipped in a costly simulator."""
    simulator = cfg.task.simulator_spec(cfg.audit_sim)
    return cfg.settings.audit.enabled and not simulator.has_costly_instances


def quick_audit(cfg: RunConfig, runner: CandidateRunner | None = None) -> Audit:
    """Audit the reward with scripts alone.

    A `runner` made for the same task has played them already.
    """
    with one_thread(), muted():
        if runner is None:
            runner = CandidateRunner(cfg, quick=True)
        ranking = runner.ranking(cfg.reward)
    return Audit(cfg, ranking, rival_findings(ranking))


def quick_audits(variants: Mapping[str, RunConfig]) -> Iterator[tuple[str, Audit]]:
    """Yield the audit of each variant that asks for one.

    A failure is a warning, since it must not stop a run.
    """
    runner = None
    played = None
    for name, cfg in variants.items():
        if not wants_quick_audit(cfg):
            continue
        settings = {key: value for key, value in cfg.to_dict().items() if key not in UNPLAYED}
        task = (cfg.hashes, settings)
        try:
            if task != played:
                runner = CandidateRunner(cfg, quick=True)
                played = task
            yield name, quick_audit(cfg, runner)
        except (ConfigError, RewardError) as error:
            subject = f"The audit of {name}" if name else "The audit"
            warn(f"{subject} was skipped. {error}")


def with_policy(cfg: RunConfig, trained: Checkpoint) -> Audit:
    """Return the quick audit again, with a run's own policy among the behaviours."""
    runner = CandidateRunner(cfg, quick=True)
    runner.entrants[POLICY] = Entrant.trained(trained, "run")
    return quick_audit(cfg, runner)


def verdict_after_training(before: str, audit: Audit) -> QuickVerdict:
    """Return the verdict after training, and the earlier one if that is now withdrawn.

    A warning is withdrawn if the trained policy succeeds and beats the flagged behaviour.
    """
    now = audit.ranking.verdict
    was_withdrawn = before in GRAVITY and GRAVITY.get(now, 0) < GRAVITY[before]
    return QuickVerdict(now, before if was_withdrawn else None)


def policy_manners(audit: Audit) -> list[MannerResult]:
    """Return what is odd in how the run's own policy succeeds."""
    trained = [candidate for candidate in audit.ranking.candidates if candidate.name == POLICY]
    return MannerFinder(audit.cfg, audit.ranking).of_policies(trained)
