"""navsim.report"""

from dataclasses import replace
from typing import Any

from navsim.commands.options import Folder, check_finished, existing_folder, only
from navsim.config.overrides import Overrides
from navsim.errors import ConfigError
from navsim.records.out import beside_or_in, content_of
from navsim.records.outputs import SUMMARY_FILES, replacing_own
from navsim.reports.run import with_notes, write_run_page
from navsim.reports.tune import tune_result, write_tune_page
from navsim.storage import read_json
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.summary import write_summary


def report(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Build the page, and for several runs the summary. Returns the JSON file, with `out`."""
    source, settings = existing_folder(folder), only(overrides, "baseline", "compare", "out")
    out = beside_or_in(source.path, settings.pop("out", None))
    if content_of(source.path) == "an audit":
        raise ConfigError(f"{source.path} is an audit. Open its report.html, or audit again.")
    if content_of(source.path) == "a tune":
        result = tune_result(source.path)
        with replacing_own(out, ["report.html"]):
            write_tune_page(source.path, result, out)
        return {**result, "out": str(out)}
    check_finished(source)
    if source.is_started:
        with replacing_own(out, ["report.html"]):
            write_run_page(source, out)
        return {**with_notes(source), "out": str(out)}
    saved = Manifest.read(source.path)
    baseline = settings.get("baseline", saved.baseline)
    manifest = replace(saved, baseline=baseline, compare=settings.get("compare", saved.compare))
    summary = manifest.summary(out)
    with replacing_own(out, SUMMARY_FILES):
        write_summary(out, summary, manifest.variants())
    return {**read_json(out / "summary.json"), "out": str(out)}
