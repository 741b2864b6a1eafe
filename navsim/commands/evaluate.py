"""navsim.evaluate"""

import hashlib
from typing import Any

from navsim.commands.options import Folder, Folders, composer_for, existing_folder
from navsim.commands.sweep import concluded, run_locally
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides, as_texts
from navsim.errors import ConfigError
from navsim.records.folder import RunFolder
from navsim.records.out import check_free
from navsim.reports.run import write_run_page
from navsim.runs.reevaluation import Reevaluation
from navsim.storage import claim
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.naming import JobId, find_variant
from navsim.sweeps.scores import check_compare
from navsim.text import user_path


def evaluate(
    folder: Folder,
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
) -> dict[str, Any]:
    """Evaluate a run or a sweep again. Returns the new result.json or summary.json, with `out`."""
    source, composer, texts = existing_folder(folder), composer_for(config_dir), as_texts(overrides)
    if not source.is_started:
        return _evaluate_sweep(Manifest.read(source.path), composer, texts, progress)
    again = Reevaluation.of(composer, source, texts)
    again.check()
    run = RunFolder(
        user_path(again.recipe.config.out or source.path / "evals" / again.default_name)
    )
    result = again.write(run)
    write_run_page(run)
    return {**result, "out": str(run.path)}


def _evaluate_sweep(
    source: Manifest, composer: Composer, texts: list[str], progress: bool | None
) -> dict[str, Any]:
    planned = [
        (
            JobId(name, run.config()["seed"], [], str(run.path.absolute())),
            Reevaluation.of(composer, run, texts),
        )
        for name, runs in source.variants().items()
        for run in runs
    ]
    if not planned:
        raise ConfigError(f"{source.folder} holds no finished run. Check the path.")
    ids, samples = [job for job, _ in planned], {job.variant: again for job, again in planned}
    for again in samples.values():
        again.check()
    config, typed = again.recipe.config, again.recipe.origin.typed
    baseline = find_variant(config.baseline or source.baseline, list(samples))
    check_compare(compare := config.compare if "compare" in typed else source.compare)

    everything = repr([ids, [again.default_name for again in samples.values()]])
    default = source.folder / "evals" / hashlib.sha256(everything.encode()).hexdigest()[:8]
    check_free(out := user_path(config.out or default), "a sweep")
    if any(out.glob("[!.]*")) and Manifest.read(out).jobs != ids:
        raise ConfigError(f"{out} holds another sweep. Choose another out.")
    for job, again in planned:
        again.check_out(job.folder(out))

    jobs = [SweepJob.of(job, out, again.recipe, samples[baseline].recipe) for job, again in planned]
    with claim(out):
        (manifest := Manifest(out, ids, baseline, compare)).write()
        run_locally(jobs, config.workers, "evaluating", progress)
        return concluded(manifest.summarise(), out)
