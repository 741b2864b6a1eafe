"""Refuses a bad variant, a bad metric or a folder in use, before any job runs."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from navsim.agents.summary import TAIL, base_of
from navsim.audits.quick import quick_audit
from navsim.audits.ranking import Ranking
from navsim.common.errors import ConfigError, SimulationError, suggest
from navsim.config.requirements import Requirement, requirements_in
from navsim.config.run_config import RunConfig
from navsim.env.metrics import Metric
from navsim.runs.checks import check_training
from navsim.storage.folder import find_runs
from navsim.storage.identity import check_same_run
from navsim.storage.out import check_free
from navsim.sweeps.launchers import needs_hydra
from navsim.sweeps.plan import SweepPlan
from navsim.sweeps.scores import COMMON_METRICS, check_compare

OF_A_RUN = ("training_sim_success_rate", "success_auc", "baseline_return")


def check_plan(plan: SweepPlan, ablate: bool = False) -> list[str]:
    """Refuse a plan that could not be carried out, and return any warnings about it."""
    warnings: list[str] = []
    adapting = [cfg for cfg in (plan.variants or {"": plan.cfg}).values() if cfg.settings.require]
    if ablate and adapting:
        raise ConfigError(
            "Under require, the costs would make up for a missing term, and hide what it does. "
            "Add require=null, and compare a metric instead, as in compare=min_clearance."
        )
    if any(cfg.reward.to_dict() != adapting[0].reward.to_dict() for cfg in adapting):
        warnings.append("Under require, each job's costs may hide how these rewards differ.")
    is_finished = all(job.folder(plan.out).is_finished for job, _ in plan.jobs)
    trains_here = not (is_finished or needs_hydra(plan.first))
    for name, cfg in (plan.variants or {"full": plan.cfg}).items():
        with suppress(SimulationError):  # its own jobs will fail, and say so
            is_ablated = ablate and name.split(",")[-1] != "full"
            warnings += check_training(cfg, is_ablated, trains_here)
            check_require(cfg)
    # A sweep may grow by seeds or by variants, but never shares its folder with another.
    check_free(plan.out, "a sweep")
    planned = {job.folder(plan.out): cfg for job, cfg in plan.jobs}
    for run in find_runs(plan.out) if planned else []:
        if run not in planned:
            raise ConfigError(
                f"{plan.out} holds {run.path.relative_to(plan.out)}, which this sweep lacks. "
                "Include it, or choose another out."
            )
        check_same_run(run, planned[run])
    check_metric(plan.cfg)
    return list(dict.fromkeys(warnings))


def check_metric(cfg: RunConfig) -> None:
    """Refuse a `compare` that names none."""
    compare = cfg.settings.compare
    check_compare(compare)
    _check_measured(cfg, compare, "compare")
    played = cache(lambda: quick_audit(cfg).ranking)
    known = known_metrics(cfg, played, [compare])
    if compare in known:
        return
    if cfg.rules.change_success and cfg.task.metric_spec(compare).presumes_success:
        raise ConfigError(f"compare={compare} presumes the task's own success. Choose another.")
    # With no success among them, there may be metrics that they did not show.
    is_misspelt = compare.startswith("reward_raw/") or get_close_matches(compare, known, cutoff=0.9)
    if played().reference or is_misspelt:
        raise ConfigError(f"compare={compare} is not a metric. {suggest(compare, known)}")


def check_require(cfg: RunConfig) -> None:
    """Refuse a `require` that training could not act on."""
    requirements = requirements_in(cfg.settings.require)
    check_requirements(cfg, requirements, cache(lambda: quick_audit(cfg).ranking), "require")
    of_a_run = [name for each in requirements for name in each.metrics if name in OF_A_RUN]
    if of_a_run:
        name = of_a_run[0]
        raise ConfigError(f"require: {name} is not measured per episode. Use another metric.")


def check_requirements(
    cfg: RunConfig,
    requirements: Sequence[Requirement],
    played: Callable[[], Ranking],
    key: str,
    objective: str | None = None,
) -> None:
    """Refuse a name that is no metric, and a rate in percent. `key` is the setting."""
    names = [*(name for each in requirements for name in each.metrics), *filter(None, [objective])]
    for name in names:
        _check_measured(cfg, name, key)
    known = known_metrics(cfg, played, names)
    for name in names:
        check_compare(name, "")
        if name not in known:
            raise ConfigError(f"{key}: '{name}' is not a metric. {suggest(name, known)}")
    for each in requirements:
        name = each.metrics[0]
        is_fraction = name.endswith("_rate") and name not in cfg.units
        is_fraction |= cfg.task.metric_spec(name).is_fraction
        is_own = name in cfg.settings.metrics or name.startswith("reward_raw/")
        if is_fraction and not is_own and max((each.bound or {}).values(), default=0) > 1:
            raise ConfigError(f"{key}: in `{each.text}`, a rate is at most 1. Write 95% as 0.95.")


def _check_measured(cfg: RunConfig, name: str, key: str) -> None:
    metric = base_of(name)
    reason = cfg.task.metric_spec(metric).why_unmeasured
    if reason and metric not in cfg.settings.metrics:
        raise ConfigError(f"{key}: {name} is not measured, since {reason}")


def known_metrics(
    cfg: RunConfig, played: Callable[[], Ranking], wanted: Collection[str]
) -> set[str]:
    """A task's metrics are known only from its episodes, so the audit's scripts may play some.

    It stops looking once it has those that are `wanted`.
    """
    task = cfg.task
    known = {*COMMON_METRICS, *(f"reward_raw/{name}" for name in cfg.reward.terms)}
    known |= {f"{name}_rate" for name in cfg.rules.failure_rules}
    users_metrics = {
        name: Metric(name, settings) for name, settings in cfg.settings.metrics.items()
    }
    tails = [name for name in task.tails if not task.metric_spec(name).why_unmeasured]
    tails += [name for name, metric in users_metrics.items() if metric.spec.has_tail]
    known |= users_metrics.keys() | {f"{name}_p{TAIL}" for name in tails}
    if known >= set(wanted):
        return known
    episodes = [episode for trial in played().candidates for episode in trial.episodes]
    known |= {f"{name}_rate" for name in task.outcomes(episodes[0].states)}
    with suppress(Exception):  # some are measured only on success, which no script may reach
        known |= task.metrics(replace(episodes[0], outcome="success")).keys()
    for episode in episodes:
        if known >= set(wanted):
            break
        known |= task.metrics(episode).keys()
    if cfg.rules.change_success:
        known = {name for name in known if not task.metric_spec(name).presumes_success}
    return known | users_metrics.keys()
