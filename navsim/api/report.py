"""navsim.report"""

from dataclasses import replace
from typing import Any

from navsim.api.options import Output, existing_folder, has_results, read_overrides
from navsim.common.errors import ConfigError
from navsim.common.files import is_claimed
from navsim.config.overrides import Overrides
from navsim.reports.pages.live import write_unfinished_page
from navsim.reports.pages.run import write_run_page
from navsim.reports.pages.tune import write_tune_page
from navsim.reports.run import with_warnings
from navsim.reports.sweep_files import SUMMARY_FILES, write_summary
from navsim.reports.unfinished import Unfinished
from navsim.storage.composing import Folder
from navsim.storage.out import content_of, destination_for, guarding_user_files
from navsim.storage.result import RunResult
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.summary import Summary
from navsim.tuning.result import TuneResult


def report(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Build a folder's page, and for several runs their summary.

    Args:
        folder: A run or a sweep, finished or not, or a finished tune.
        overrides: Command-line strings, or a flat or nested dict.

    Returns:
        The content of its JSON file, and its folder as the key "out".
    """
    return run_report(folder, overrides).to_json()


def run_report(
    folder: Folder, overrides: Overrides
) -> Output[RunResult | Summary | TuneResult | Unfinished]:
    """Run `report`, and return the typed result of the work in the folder."""
    source = existing_folder(folder)
    settings = read_overrides(overrides, "baseline", "compare", "out")
    out = destination_for(source.path, settings.pop("out", None))
    if content_of(source.path) == "an audit":
        raise ConfigError(f"{source.path} is an audit. Open its report.html, or audit again.")
    if content_of(source.path) == "a tune":
        result = TuneResult.read(source.path)
        with guarding_user_files(out, ["report.html"]):
            write_tune_page(source.path, result, out)
        return Output(result, out)
    if not has_results(source):
        with guarding_user_files(out, ["report.html"]):
            write_unfinished_page(source.path, out, is_running=is_claimed(source.path))
        return Output(Unfinished.of(source.path), out)
    if source.is_started:
        with guarding_user_files(out, ["report.html"]):
            write_run_page(source, out)
        return Output(with_warnings(source), out)
    saved = Manifest.read(source.path)
    baseline = settings.get("baseline", saved.baseline)
    manifest = replace(saved, baseline=baseline, compare=settings.get("compare", saved.compare))
    summary = manifest.summary(out)
    with guarding_user_files(out, SUMMARY_FILES):
        write_summary(out, summary, manifest.variants(), manifest.is_comparison)
    return Output(summary, out)
