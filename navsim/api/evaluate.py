"""navsim.evaluate"""

import hashlib
from dataclasses import replace
from itertools import product
from typing import Any

from navsim.api.messages import resumable
from navsim.api.options import Output, existing_folder
from navsim.api.sweep import json_or_error, run_locally, summarise
from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.log import status
from navsim.config.overrides import Overrides
from navsim.reports.run import write_run_page
from navsim.runs.memory import workers_for
from navsim.runs.reevaluation import Reevaluation
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.storage.out import check_free, claim_for, content_of
from navsim.storage.result import RunResult
from navsim.sweeps.grid import Grid, check_job_count, sweep_texts
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import JobId, find_variant, variant_name
from navsim.sweeps.preflight import check_require
from navsim.sweeps.scores import check_compare
from navsim.sweeps.summary import Summary, Variants


def evaluate(
    folder: Folder,
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Evaluate a run or a sweep again, perhaps under other conditions.

    Args:
        folder: The run or the sweep.
        overrides: Command-line strings, or a dict in which a list holds the values to sweep.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The new result.json, or for several evaluations summary.json, with its folder under `out`.

    Raises:
        SweepError: If any job failed. The others are finished first.
    """
    composer = composer_for(config_dir, trust=trust)
    return json_or_error(run_evaluation(composer, folder, overrides, progress))


def run_evaluation(
    composer: RunComposer, folder: Folder, overrides: Overrides, progress: bool | None = None
) -> Output[RunResult | Summary]:
    source = existing_folder(folder)
    if content_of(source.path) == "a tune":
        raise ConfigError(f"{source.path} is a tune. Name a folder in it, such as a confirm_N.")
    manifest = Manifest.read(source.path)
    variants = {"base": [source]} if source.is_started else manifest.variants()
    runs = [run for its in variants.values() for run in its]
    if not runs:
        raise ConfigError(f"{source.path} holds no finished run. Check the path.")
    grid = Grid.of(composer, sweep_texts(replace(composer, run=runs[0]), overrides))
    if grid.swept or not source.is_started:
        return _evaluate_all(manifest, variants, composer, grid, progress)
    again = Reevaluation.of(composer, source, grid.common)
    _check(again)
    for note in again.cfg.task.model_notes():
        status.info(note)
    run = RunFolder(user_path(again.cfg.settings.out or source.path / "evals" / again.default_name))
    result = again.evaluation().write(run)
    Command.of(["eval", str(source.path)], composer, grid.common).save(run.path)
    write_run_page(run)
    return Output(result, run.path)


def _evaluate_all(
    source: Manifest, variants: Variants, composer: RunComposer, grid: Grid, progress: bool | None
) -> Output[Summary]:
    points = grid.points()
    check_job_count(len(points) * sum(map(len, variants.values())))
    planned = []
    for name, runs in variants.items():
        for point, run in product(points, runs):
            # First, so that a secret among the swept values is known before it is part of a name.
            again = Reevaluation.of(composer, run, [*grid.common, *point])
            planned.append((_job_for(name, run, point), again))
    ids = [job for job, _ in planned]
    samples = {job.variant: again for job, again in planned}
    for again in samples.values():
        _check(again)
    settings = again.cfg.settings
    typed = again.cfg.origin.typed
    inherited = source.baseline and _name_at(source.baseline, points[0])
    inherited = inherited if inherited in samples else None  # none of its runs may have finished
    baseline = find_variant(settings.baseline or inherited, list(samples))
    compare = settings.compare if "compare" in typed else source.compare
    check_compare(compare)

    everything = repr([ids, [again.default_name for again in samples.values()]])
    default = source.folder / "evals" / hashlib.sha256(everything.encode()).hexdigest()[:8]
    out = user_path(settings.out or default)
    check_free(out, "a sweep")
    if any(out.glob("[!.]*")) and Manifest.read(out).jobs != ids:
        raise ConfigError(f"{out} holds another sweep. Choose another out.")
    for job, again in planned:
        again.evaluation().check_out(job.folder(out))

    jobs = [SweepJob.of(job, out, again.cfg, samples[baseline].cfg) for job, again in planned]
    with claim_for(out, "a sweep"), resumable(out):
        manifest = Manifest(out, ids, baseline, compare, (), source.failures())
        manifest.write()
        Command.of(["eval", str(source.folder)], composer, [*grid.common, *grid.swept]).save(out)
        workers = workers_for([again.cfg for again in samples.values()], trains=False)
        run_locally(jobs, workers, "evaluating", progress)
        return Output(summarise(manifest), out)


def _check(again: Reevaluation) -> None:
    again.check()
    if "require" in again.cfg.origin.typed:
        check_require(again.cfg)


def _job_for(variant: str, run: RunFolder, point: list[str]) -> JobId:
    overrides = [*run.provenance().get("overrides", []), *point] if point else []
    return JobId(
        _name_at(variant, point), run.config()["seed"], overrides, str(run.path.absolute())
    )


def _name_at(variant: str, point: list[str]) -> str:
    return variant_name(point if variant == "base" else [variant, *point]) if point else variant
