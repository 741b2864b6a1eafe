"""From policies and overrides to the jobs that evaluate them, for `eval` and for `compare`."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import cloudpickle

from navsim.common.errors import ConfigError, suggest
from navsim.common.files import user_path
from navsim.common.secrets import hidden
from navsim.config.overrides import key_of, parse_override
from navsim.config.run_config import RunConfig
from navsim.runs.evaluation import PolicyEvaluation
from navsim.runs.reevaluation import Reevaluation
from navsim.storage.composing import RunComposer
from navsim.storage.folder import RunFolder
from navsim.storage.out import check_free, choose_out
from navsim.sweeps.comparison import Contender, Outsider, conditions_of, evaluations_under
from navsim.sweeps.grid import Grid, check_job_count
from navsim.sweeps.jobs import ComparisonJob, SweepJob, showing_first_seeds
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import JobId, find_variant, variant_name
from navsim.sweeps.preflight import check_metric, check_reevaluation
from navsim.sweeps.scores import check_compare
from navsim.sweeps.summary import FailedJob, Variants

# A policy's name, with its run or else a function that finds it.
NamedPolicy = tuple[str, RunFolder | Callable[[], Outsider]]


@dataclass(frozen=True)
class EvaluationPlan:
    """A sweep that only evaluates. Its folder is free, and each of its configs is checked."""

    manifest: Manifest
    jobs: Sequence[SweepJob]
    configs: list[RunConfig]  # one of each variant


def plan_reevaluation(
    composer: RunComposer, source: Manifest, variants: Variants, grid: Grid
) -> EvaluationPlan:
    """Plan to evaluate each run of `source` again, at each point of the grid."""
    points = grid.points()
    check_job_count(len(points) * sum(map(len, variants.values())))
    planned = []
    for name, runs in variants.items():
        for point, run in product(points, runs):
            # First, so that a secret among the swept values is known before it is part of a name.
            reevaluation = Reevaluation.of(composer, run, [*grid.common, *point])
            planned.append((_reevaluation_id(name, run, point), reevaluation))
    ids = [job for job, _ in planned]
    samples = {job.variant: reevaluation for job, reevaluation in planned}
    for sample in samples.values():
        check_reevaluation(sample)

    cfg = planned[-1][1].cfg
    inherited = source.baseline and _name_at(source.baseline, points[0])
    if inherited not in samples:  # none of its runs may have finished
        inherited = None
    baseline = find_variant(cfg.settings.baseline or inherited, list(samples))
    compare = cfg.settings.compare if "compare" in cfg.origin.typed else source.compare
    check_compare(compare)

    identity = repr([ids, [sample.default_name for sample in samples.values()]])
    default_out = source.folder / "evals" / hashlib.sha256(identity.encode()).hexdigest()[:8]
    out = user_path(cfg.settings.out or default_out)
    _check_out(out, is_resumed=lambda saved: saved.jobs == ids)
    for job, reevaluation in planned:
        reevaluation.evaluation().check_out(job.folder(out))
    baseline_cfg = samples[baseline].cfg
    jobs = [SweepJob.of(job, out, reevaluation.cfg, baseline_cfg) for job, reevaluation in planned]
    return EvaluationPlan(
        manifest=Manifest(out, ids, baseline, compare, lacking=source.failures()),
        jobs=showing_first_seeds(jobs, ids),
        configs=[sample.cfg for sample in samples.values()],
    )


def plan_comparison(
    composer: RunComposer,
    entrants: Sequence[NamedPolicy],
    texts: Sequence[str],
    lacking: Sequence[FailedJob],
) -> EvaluationPlan:
    """Plan to evaluate each policy on the same episodes, under each condition that `texts` sweep.

    The summary will report the jobs in `lacking`, which the entrants' own sweeps did not finish.
    """
    runs = [policy for _, policy in entrants if isinstance(policy, RunFolder)]
    # `out` is kept apart, so that the conditions take no defaults from the policies that are in it.
    outs = [parse_override(text).value() for text in texts if key_of(text) == "out"]
    grid = Grid.of(composer, [*(text for text in texts if key_of(text) != "out"), "out=null"])
    check_job_count(len(grid.points()) * len(entrants))
    cfg = conditions_of(composer, runs, grid.first)  # first, for the policies of its plugins
    contenders = [(name, policy() if callable(policy) else policy) for name, policy in entrants]
    _check_parameters(cfg, [policy for _, policy in contenders if isinstance(policy, Outsider)])

    planned = _comparisons(composer, contenders, grid)
    ids = [job for job, _ in planned]
    samples = {job.variant: evaluation.cfg for job, evaluation in planned}
    baseline = find_variant(cfg.settings.baseline, list(samples))
    check_metric(samples[baseline])

    out = choose_out(str(outs[-1]) if any(outs) else None, "compare")
    _check_out(
        out, is_resumed=lambda saved: saved.is_comparison and all(job in ids for job in saved.jobs)
    )
    jobs = []
    for job, evaluation in planned:
        evaluation.check_out(job.folder(out))
        in_one_process = replace(evaluation, cfg=evaluation.cfg.replace(workers=1))
        jobs.append(ComparisonJob(job, out, cloudpickle.dumps(in_one_process)))
    compare = cfg.settings.compare
    manifest = Manifest(out, ids, baseline, compare, lacking=lacking, is_comparison=True)
    return EvaluationPlan(manifest, showing_first_seeds(jobs, ids), list(samples.values()))


def _check_out(out: Path, is_resumed: Callable[[Manifest], bool]) -> None:
    """Refuse a folder that is neither empty nor holds a sweep that this one resumes."""
    check_free(out, "a sweep")
    if any(out.glob("[!.]*")) and not is_resumed(Manifest.read(out)):
        raise ConfigError(f"{out} holds another sweep. Choose another out.")


def _comparisons(
    composer: RunComposer, contenders: Sequence[tuple[str, Contender]], grid: Grid
) -> list[tuple[JobId, PolicyEvaluation]]:
    """Return each policy's evaluation at each point of the grid, and none twice."""
    runs = [policy for _, policy in contenders if isinstance(policy, RunFolder)]
    planned: dict[tuple[str, int], tuple[JobId, PolicyEvaluation]] = {}
    for point in grid.points():
        texts = [*grid.common, *point]
        conditions = conditions_of(composer, runs, texts)
        evaluations = evaluations_under(conditions, contenders, set(map(key_of, texts)))
        for (name, contender), evaluation in zip(contenders, evaluations, strict=True):
            job = _comparison_id(name, contender, point, evaluation)
            earlier, _ = planned.setdefault((job.variant, job.seed), (job, evaluation))
            if earlier.run != job.run:
                raise ConfigError(
                    f"{earlier.run} and {job.run} would both be called {job.variant}. Rename one."
                )
    return list(planned.values())


def _check_parameters(cfg: RunConfig, outsiders: Sequence[Outsider]) -> None:
    """Refuse parameters under `policies` that are for two of the policies, or for none."""
    distinct = {(outsider.key, outsider.source) for outsider in outsiders}
    keys = [key for key, _ in distinct]
    for key in cfg.settings.policies:
        if keys.count(key) > 1:
            raise ConfigError(f"policies.{key} names two of the policies. Rename one.")
        was_typed = any(typed.startswith(f"policies.{key}.") for typed in cfg.origin.typed)
        if was_typed and key not in keys:
            raise ConfigError(f"policies.{key} names none of the policies. {suggest(key, keys)}")


def _comparison_id(
    name: str, contender: Contender, point: list[str], evaluation: PolicyEvaluation
) -> JobId:
    """Name a policy's job. Another policy's swept parameters do not make it another variant."""
    key = contender.key if isinstance(contender, Outsider) else ""
    overrides = [
        text
        for text in point
        if key_of(text).startswith(f"policies.{key}.") or not key_of(text).startswith("policies.")
    ]
    variant = f"{hidden(name)},{variant_name(overrides)}" if overrides else hidden(name)
    return JobId(variant, evaluation.cfg.settings.seed, overrides, evaluation.origin.source)


def _reevaluation_id(variant: str, run: RunFolder, point: list[str]) -> JobId:
    """Name the job that evaluates a run again at a point of the grid."""
    overrides = [*run.provenance().get("overrides", []), *point] if point else []
    name = _name_at(variant, point)
    return JobId(name, run.config()["seed"], overrides, str(run.path.absolute()))


def _name_at(variant: str, point: list[str]) -> str:
    """Return the name of a variant at a point of the grid."""
    if not point:
        return variant
    return variant_name(point if variant == "base" else [variant, *point])
