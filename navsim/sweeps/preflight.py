"""Refuses a bad variant, a bad metric or a folder in use, before any job runs."""

from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from navsim.agents.summary import TAIL, base_of
from navsim.common.errors import ConfigError, SimulationError, suggest
from navsim.config.requirements import Requirement, requirements_in
from navsim.config.run_config import RunConfig
from navsim.env.metrics import UNDECLARED, declares_its_metrics
from navsim.runs.build import task_env
from navsim.runs.checks import check_training
from navsim.runs.reevaluation import Reevaluation
from navsim.storage.folder import find_runs
from navsim.storage.identity import check_same_run
from navsim.storage.out import check_free
from navsim.sweeps.launchers import needs_hydra
from navsim.sweeps.plan import SweepPlan
from navsim.sweeps.scores import COMMON_METRICS, check_compare, metrics_in

PER_RUN_METRICS = ("training_sim_success_rate", "success_auc", "baseline_return")


def check_plan(plan: SweepPlan, ablate: bool = False) -> list[str]:
    """Refuse a plan that could not be carried out, and return any warnings about it."""
    warnings: list[str] = []
    variants = plan.variants or {"full": plan.cfg}
    adapting = [cfg for cfg in variants.values() if cfg.settings.require]
    if ablate and adapting:
        raise ConfigError(
            "Under require, the costs would make up for a missing term, and hide what it does. "
            "Add require=null: the table of effects shows what each term does to the metrics."
        )
    if any(cfg.reward.to_dict() != adapting[0].reward.to_dict() for cfg in adapting):
        warnings.append("Under require, each job's costs may hide how these rewards differ.")
    is_finished = all(job.folder(plan.out).is_finished for job, _ in plan.jobs)
    trains_here = not (is_finished or needs_hydra(plan.first))
    for name, cfg in variants.items():
        with suppress(SimulationError):  # its own jobs will fail, and say so
            is_ablated = ablate and name.split(",")[-1] != "full"
            warnings += check_training(cfg, is_ablated, trains_here)
            check_require(cfg)
    _check_folder(plan)
    check_metric(plan.cfg)
    return list(dict.fromkeys(warnings))


def _check_folder(plan: SweepPlan) -> None:
    """Refuse a folder that holds other work. A sweep may still grow by seeds or by variants."""
    check_free(plan.out, "a sweep")
    planned = {job.folder(plan.out): cfg for job, cfg in plan.jobs}
    if not planned:
        return
    for run in find_runs(plan.out):
        if run not in planned:
            raise ConfigError(
                f"{plan.out} holds {run.path.relative_to(plan.out)}, which this sweep lacks. "
                "Include it, or choose another out."
            )
        check_same_run(run, planned[run])


def check_metric(cfg: RunConfig) -> None:
    """Refuse a `compare` that names what is not a metric of this config."""
    check_compare(cfg.settings.compare)
    for metric in metrics_in(cfg.settings.compare):
        _check_measured(cfg, metric, "compare")
        _check_known(cfg, metric, f"compare={metric}")


def check_reevaluation(again: Reevaluation) -> None:
    """Refuse an evaluation that the run's policy does not fit, or a new `require` that is bad."""
    again.check()
    if "require" in again.cfg.origin.typed:
        check_require(again.cfg)


def check_require(cfg: RunConfig) -> None:
    """Refuse a `require` that training could not act on."""
    requirements = requirements_in(cfg.settings.require)
    check_requirements(cfg, requirements, "require")
    for requirement in requirements:
        for name in requirement.metrics:
            if name in PER_RUN_METRICS:
                raise ConfigError(
                    f"require: {name} is not measured per episode. Use another metric."
                )


def check_requirements(
    cfg: RunConfig, requirements: Sequence[Requirement], key: str, objective: str | None = None
) -> None:
    """Refuse a name that is not a metric, and a rate in percent. Errors name the setting `key`."""
    names = [name for requirement in requirements for name in requirement.metrics]
    if objective:
        names.append(objective)
    for name in names:
        _check_measured(cfg, name, key)
        check_compare(name, "")
        _check_known(cfg, name, f"{key}: '{name}'")
    for requirement in requirements:
        bounds = (requirement.bound or {}).values()
        if _is_rate(cfg, requirement.metrics[0]) and max(bounds, default=0) > 1:
            raise ConfigError(
                f"{key}: in `{requirement.text}`, a rate is at most 1. Write 95% as 0.95."
            )


def _is_rate(cfg: RunConfig, name: str) -> bool:
    metric = cfg.metric_table.get(name)
    if metric:
        return metric.is_fraction
    return name.endswith("_rate") and not name.startswith("reward_raw/")


def _check_measured(cfg: RunConfig, name: str, key: str) -> None:
    """Refuse one of the task's metrics that no episode would have under this config."""
    metric = base_of(name)
    if metric in cfg.settings.metrics:
        return
    reason = cfg.task.why_unmeasured(metric)
    if reason:
        raise ConfigError(f"{key}: {name} is not measured, since {reason}")
    if cfg.rules.change_success and cfg.metric_table.get(metric, UNDECLARED).presumes_success:
        raise ConfigError(f"{key}: {name} presumes the task's own success. Choose another.")


def _check_known(cfg: RunConfig, name: str, subject: str) -> None:
    """Refuse a name that is not a metric. The error opens with `subject`."""
    known = _metric_names(cfg)
    if name in known:
        return
    with task_env(cfg) as env:  # only now, since it takes a simulation to learn the outcomes
        known |= {f"{outcome}_rate" for outcome in env.outcomes}
    if name in known:
        return
    is_misspelt = name.startswith("reward_raw/") or get_close_matches(name, known, cutoff=0.9)
    if is_misspelt or declares_its_metrics(cfg.task):
        raise ConfigError(f"{subject} is not a metric. {suggest(name, known)}")


def _metric_names(cfg: RunConfig) -> set[str]:
    """Return the names of the config's metrics, apart from the rates of its failures."""
    table = cfg.metric_table
    tails = [f"{name}_p{TAIL}" for name, metric in table.items() if metric.has_tail]
    raw_values = [f"reward_raw/{name}" for name in cfg.reward.terms]
    return {*COMMON_METRICS, *table, *tails, *raw_values}
