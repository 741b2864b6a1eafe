"""navsim.compare"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from os import PathLike
from os.path import normpath
from pathlib import Path
from typing import Any

import cloudpickle

from navsim.api.messages import resumable
from navsim.api.options import Output
from navsim.api.sweep import json_or_error, run_locally, summarise
from navsim.common.errors import ConfigError, suggest
from navsim.common.files import user_path
from navsim.common.secrets import hidden
from navsim.config.overrides import Overrides, key_of, parse_override
from navsim.config.run_config import RunConfig
from navsim.policies.finding import PolicyLike, name_of, outsider
from navsim.runs.evaluation import PolicyEvaluation
from navsim.runs.memory import workers_for
from navsim.storage.command import Command
from navsim.storage.composing import Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.storage.out import check_free, choose_out, claim_for, content_of
from navsim.sweeps.comparison import Contender, Outsider, conditions_of, evaluations_under
from navsim.sweeps.grid import Grid, check_job_count, sweep_texts
from navsim.sweeps.jobs import ComparisonJob
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import JobId, find_variant, variant_name
from navsim.sweeps.preflight import check_metric
from navsim.sweeps.summary import FailedJob, Summary

Policies = Iterable[PolicyLike] | Mapping[str, PolicyLike]


def compare(
    policies: Policies,
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Evaluate runs, sweeps, planners, files and functions on the same episodes.

    Args:
        policies: A list of them, or a dict that names each.
        overrides: Command-line strings, or a dict in which a list holds the values to sweep.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of summary.json, with its folder under `out`.

    Raises:
        SweepError: If any job failed. The others are finished first.
    """
    composer = composer_for(config_dir, config_name, trust=trust)
    return json_or_error(run_comparison(composer, policies, overrides, progress))


def run_comparison(
    composer: RunComposer, policies: Policies, overrides: Overrides, progress: bool | None = None
) -> Output[Summary]:
    given, lacking = _with_sweeps_opened(_named(policies))
    runs = [policy for _, policy in given if isinstance(policy, RunFolder)]
    texts = sweep_texts(replace(composer, run=next(iter(runs), None)), overrides)
    # Apart, so that the conditions take no defaults from the policies that are in it.
    outs = [parse_override(text).value() for text in texts if key_of(text) == "out"]
    grid = Grid.of(composer, [*(text for text in texts if key_of(text) != "out"), "out=null"])
    points = grid.points()
    check_job_count(len(points) * len(given))
    cfg = conditions_of(composer, runs, grid.first)  # first, for the policies of its plugins
    contenders = [
        (name, policy if isinstance(policy, RunFolder) else outsider(policy, name, composer.trust))
        for name, policy in given
    ]
    _check_parameters(
        cfg, [contender for _, contender in contenders if isinstance(contender, Outsider)]
    )

    planned: dict[tuple[str, int], tuple[JobId, PolicyEvaluation]] = {}
    for point in points:
        texts_here = [*grid.common, *point]
        conditions = conditions_of(composer, runs, texts_here)
        found = evaluations_under(conditions, contenders, set(map(key_of, texts_here)))
        for (name, contender), evaluation in zip(contenders, found, strict=True):
            job = _job_for(name, contender, point, evaluation)
            earlier, _ = planned.setdefault((job.variant, job.seed), (job, evaluation))
            if earlier.run != job.run:
                raise ConfigError(
                    f"{earlier.run} and {job.run} would both be called {job.variant}. Rename one."
                )
    ids = [job for job, _ in planned.values()]
    settings = cfg.settings
    samples = {job.variant: evaluation.cfg for job, evaluation in planned.values()}
    baseline = find_variant(settings.baseline, list(samples))
    check_metric(samples[baseline])

    out = choose_out(str(outs[-1]) if any(outs) else None, "compare")
    check_free(out, "a sweep")
    there = Manifest.read(out)
    if any(out.glob("[!.]*")) and not (there.is_comparison and all(j in ids for j in there.jobs)):
        raise ConfigError(f"{out} holds another sweep. Choose another out.")
    for job, evaluation in planned.values():
        evaluation.check_out(job.folder(out))
    jobs = [
        ComparisonJob(
            job, out, cloudpickle.dumps(replace(evaluation, cfg=evaluation.cfg.replace(workers=1)))
        )
        for job, evaluation in planned.values()
    ]
    with claim_for(out, "a sweep"), resumable(out):
        manifest = Manifest(out, ids, baseline, settings.compare, (), lacking, is_comparison=True)
        manifest.write()
        named = [
            str(policy)
            for policy in _named(policies).values()
            if isinstance(policy, str | PathLike)
        ]
        Command.of(["compare", *named], composer, texts).save(out)
        run_locally(jobs, workers_for([*samples.values()], trains=False), "evaluating", progress)
        return Output(summarise(manifest), out)


def _named(policies: Policies) -> dict[str, PolicyLike]:
    """Name the policies by the last part of each path, or by as many parts as tell them apart."""
    if isinstance(policies, str | PathLike) or not (listed := list(policies)):
        raise ConfigError("Give a list of policies: runs, sweeps, planners, files or functions.")
    if isinstance(policies, Mapping):
        return dict(policies)
    parts = [
        Path(normpath(user_path(policy).absolute())).parts
        if isinstance(policy, str | PathLike)
        else (name_of(policy),)
        for policy in listed
    ]
    repeated = [path[-1] for path, times in Counter(parts).items() if times > 1]
    if repeated:
        twice = repeated[0]
        raise ConfigError(f"{twice} is given twice. Give it once; in Python, a dict names each.")
    names = []
    for path_parts in parts:
        depth = next(
            k for k in count(1) if [other[-k:] for other in parts].count(path_parts[-k:]) == 1
        )
        names.append("/".join(path_parts[-depth:]))
    return dict(zip(names, listed, strict=True))


def _with_sweeps_opened(
    policies: Mapping[str, PolicyLike],
) -> tuple[list[tuple[str, PolicyLike | RunFolder]], list[FailedJob]]:
    """Turn each folder into its runs, by variant. Also return the jobs that a sweep lacks."""
    found: list[tuple[str, PolicyLike | RunFolder]] = []
    lacking: list[FailedJob] = []
    for name, policy in policies.items():
        if not (isinstance(policy, str | PathLike) and (path := user_path(policy)).is_dir()):
            found.append((name, policy))
            continue
        if content_of(path) == "a tune":
            raise ConfigError(f"{path} is a tune. Name a folder in it, such as a confirm_N.")
        run = RunFolder(path)
        if run.is_started:
            found.append((name, run))
            continue
        manifest = Manifest.read(path)
        variants = manifest.variants()
        if not any(variants.values()):
            raise ConfigError(f"{path} holds no finished run. Check the path.")
        names = {v: f"{name}/{v}" if len(variants) > 1 else name for v in variants}
        found += [(names[variant], run) for variant, runs in variants.items() for run in runs]
        lacking += [replace(job, name=names.get(job.name, name)) for job in manifest.failures()]
    return found, lacking


def _check_parameters(cfg: RunConfig, outsiders: Sequence[Outsider]) -> None:
    keys = [key for key, _ in {(each.key, each.source) for each in outsiders}]
    ambiguous = [key for key in cfg.settings.policies if keys.count(key) > 1]
    if ambiguous:
        key = ambiguous[0]
        raise ConfigError(f"policies.{key} names two of the policies. Rename one.")
    for key in cfg.settings.policies.keys() - set(keys):
        if any(typed.startswith(f"policies.{key}.") for typed in cfg.origin.typed):
            raise ConfigError(f"policies.{key} names none of the policies. {suggest(key, keys)}")


def _job_for(
    name: str, contender: Contender, point: list[str], evaluation: PolicyEvaluation
) -> JobId:
    """Another policy's swept parameters do not make it another variant."""
    prefix = f"policies.{contender.key if isinstance(contender, Outsider) else ''}."
    point = [
        t for t in point if key_of(t).startswith(prefix) or not key_of(t).startswith("policies.")
    ]
    seed = evaluation.cfg.settings.seed
    source = evaluation.origin.source
    variant = f"{hidden(name)},{variant_name(point)}" if point else hidden(name)
    return JobId(variant, seed, point, source)
