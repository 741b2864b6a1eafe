"""navsim.evaluate"""

from dataclasses import replace
from typing import Any

from navsim.api.options import Output, existing_folder
from navsim.api.sweep import json_or_error, run_evaluations
from navsim.common.errors import ConfigError
from navsim.common.files import user_path
from navsim.common.log import status
from navsim.config.overrides import Overrides
from navsim.reports.pages.run import write_run_page
from navsim.runs.reevaluation import Reevaluation
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.storage.out import content_of
from navsim.storage.result import RunResult
from navsim.sweeps.evaluation_plan import plan_reevaluation
from navsim.sweeps.grid import Grid, sweep_texts
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.preflight import check_reevaluation
from navsim.sweeps.summary import Summary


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
        The new result.json, or for several the summary.json, and its folder as the key "out".

    Raises:
        SweepError: If any job failed. The others are finished first.
    """
    composer = composer_for(config_dir, trust=trust)
    return json_or_error(run_evaluation(composer, folder, overrides, progress))


def run_evaluation(
    composer: RunComposer, folder: Folder, overrides: Overrides, progress: bool | None = None
) -> Output[RunResult | Summary]:
    """Run `evaluate`, and return its typed result, or its summary for several evaluations."""
    source = existing_folder(folder)
    if content_of(source.path) == "a tune":
        raise ConfigError(f"{source.path} is a tune. Name a folder in it, such as a confirm_N.")
    manifest = Manifest.read(source.path)
    variants = {"base": [source]} if source.is_started else manifest.variants()
    runs = [run for variant_runs in variants.values() for run in variant_runs]
    if not runs:
        raise ConfigError(f"{source.path} holds no finished run. Check the path.")
    grid = Grid.of(composer, sweep_texts(replace(composer, run=runs[0]), overrides))
    if grid.swept or not source.is_started:
        plan = plan_reevaluation(composer, manifest, variants, grid)
        command = Command.of(["eval", str(source.path)], composer, [*grid.common, *grid.swept])
        return run_evaluations(plan, command, progress)
    reevaluation = Reevaluation.of(composer, source, grid.common)
    check_reevaluation(reevaluation)
    for note in reevaluation.cfg.task.model_notes():
        status.info(note)
    out = reevaluation.cfg.settings.out or source.path / "evals" / reevaluation.default_name
    run = RunFolder(user_path(out))
    result = reevaluation.evaluation().write(run)
    Command.of(["eval", str(source.path)], composer, grid.common).save(run.path)
    write_run_page(run)
    return Output(result, run.path)
