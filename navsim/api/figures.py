"""navsim.figures"""

from typing import Any

from navsim.api.options import check_finished, existing_folder
from navsim.common.errors import ConfigError
from navsim.common.files import read_json, user_path, write_bytes, write_json
from navsim.common.log import warn
from navsim.config.overrides import Overrides
from navsim.reports.paper.settings import read_settings
from navsim.reports.paper.style import print_style, rendered
from navsim.reports.paper.subject import run_subject, sweep_subject, tune_subject
from navsim.reports.paper.tables import as_latex, as_markdown
from navsim.runs.composing import Folder
from navsim.runs.out import check_free, content_of, replacing_own


def figures(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Draw a run, a sweep or a tune for a paper. Returns figures.json, with `out`."""
    source, (settings, given) = existing_folder(folder), read_settings(overrides)
    if (kind := content_of(source.path)) == "an audit":
        raise ConfigError(f"{source.path} is an audit. Name a run, a sweep or a tune.")
    check_finished(source)
    check_free(out := user_path(given) if given else source.path / "figures", "loose files")
    subject = {"a run": run_subject, "a tune": tune_subject}.get(kind or "", sweep_subject)(
        source.path
    )
    table = subject.table(subject.metrics(settings), subject.labels(settings))
    with print_style():
        files = {
            f"{name}.{settings.format}": rendered(figure, settings.format)
            for name, figure in subject.figures(settings)
        }
    files["table.tex"] = as_latex(table, subject.warnings).encode()
    files["table.md"] = as_markdown(table, subject.warnings).encode()
    for warning in subject.warnings:
        warn(warning)
    content = {"files": list(files), "caption": table.note, "warnings": subject.warnings}
    with replacing_own(out, [*files, "figures.json"]):
        for name, data in files.items():
            write_bytes(out / name, data)
        write_json(out / "figures.json", content)
    return {**read_json(out / "figures.json"), "out": str(out)}
