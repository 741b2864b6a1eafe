"""navsim.evaluate"""

import hashlib
from dataclasses import replace
from itertools import product
from typing import Any

from navsim.api.messages import resumable
from navsim.api.options import Folder, Folders, composer_for, existing_folder
from navsim.api.sweep import concluded, run_locally
from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.log import status
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides
from navsim.reports.run import write_run_page
from navsim.runs.folder import RunFolder
from navsim.runs.memory import workers_for
from navsim.runs.out import check_free, claim_for, content_of
from navsim.runs.reevaluation import Reevaluation
from navsim.sweeps.grid import Grid, check_job_count, sweep_texts
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import JobId, find_variant, variant_name
from navsim.sweeps.scores import check_compare
from navsim.sweeps.summary import Variants


def evaluate(
    folder: Folder,
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Evaluate a run or a sweep again. Returns the new result.json or summary.json, with `out`.

    Values are swept as in `sweep`, and give one summary.
    """
    source, composer = existing_folder(folder), composer_for(config_dir, trust=trust)
    if content_of(source.path) == "a tune":
        raise ConfigError(f"{source.path} is a tune. Name a folder in it, such as a confirm_N.")
    manifest = Manifest.read(source.path)
    variants = {"base": [source]} if source.is_started else manifest.variants()
    if not (runs := [run for its in variants.values() for run in its]):
        raise ConfigError(f"{source.path} holds no finished run. Check the path.")
    grid = Grid.of(composer, sweep_texts(replace(composer, run=runs[0]), overrides))
    if grid.swept or not source.is_started:
        return _evaluate_all(manifest, variants, composer, grid, progress)
    again = Reevaluation.of(composer, source, grid.common)
    again.check()
    for note in again.recipe.task.model_notes():
        status.info(note)
    run = RunFolder(
        user_path(again.recipe.config.out or source.path / "evals" / again.default_name)
    )
    result = again.write(run)
    write_run_page(run)
    return {**result, "out": str(run.path)}


def _evaluate_all(
    source: Manifest, variants: Variants, composer: Composer, grid: Grid, progress: bool | None
) -> dict[str, Any]:
    points = grid.points()
    check_job_count(len(points) * sum(map(len, variants.values())))
    planned = []
    for name, runs in variants.items():
        for point, run in product(points, runs):
            # First, so that a secret among the swept values is known before it is part of a name.
            again = Reevaluation.of(composer, run, [*grid.common, *point])
            planned.append((_job_for(name, run, point), again))
    ids, samples = [job for job, _ in planned], {job.variant: again for job, again in planned}
    for again in samples.values():
        again.check()
    config, typed = again.recipe.config, again.recipe.origin.typed
    inherited = source.baseline and _name_at(source.baseline, points[0])
    inherited = inherited if inherited in samples else None  # none of its runs may have finished
    baseline = find_variant(config.baseline or inherited, list(samples))
    check_compare(compare := config.compare if "compare" in typed else source.compare)

    everything = repr([ids, [again.default_name for again in samples.values()]])
    default = source.folder / "evals" / hashlib.sha256(everything.encode()).hexdigest()[:8]
    check_free(out := user_path(config.out or default), "a sweep")
    if any(out.glob("[!.]*")) and Manifest.read(out).jobs != ids:
        raise ConfigError(f"{out} holds another sweep. Choose another out.")
    for job, again in planned:
        again.check_out(job.folder(out))

    jobs = [SweepJob.of(job, out, again.recipe, samples[baseline].recipe) for job, again in planned]
    with claim_for(out, "a sweep"), resumable(out):
        (manifest := Manifest(out, ids, baseline, compare, (), source.failures())).write()
        workers = workers_for([again.recipe for again in samples.values()], trains=False)
        run_locally(jobs, workers, "evaluating", progress)
        return concluded(manifest.summarise(), out)


def _job_for(variant: str, run: RunFolder, point: list[str]) -> JobId:
    overrides = [*run.provenance().get("overrides", []), *point] if point else []
    return JobId(
        _name_at(variant, point), run.config()["seed"], overrides, str(run.path.absolute())
    )


def _name_at(variant: str, point: list[str]) -> str:
    return variant_name(point if variant == "base" else [variant, *point]) if point else variant
