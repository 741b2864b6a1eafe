"""navsim.figures"""

from typing import Any

from matplotlib.figure import Figure

from navsim.api.options import existing_folder, has_results
from navsim.common.errors import ConfigError
from navsim.common.files import read_json, user_path, write_bytes, write_json
from navsim.common.log import warn
from navsim.config.overrides import Overrides
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.reward_map import map_figure
from navsim.reports.paper.settings import read_settings
from navsim.reports.paper.style import print_style, rendered
from navsim.reports.paper.subject import curves_figure, run_subject, sweep_subject, tune_subject
from navsim.reports.paper.tables import as_latex, as_markdown
from navsim.reports.unfinished import Unfinished, curves_so_far
from navsim.runs.reward_map import RewardMap
from navsim.storage.composing import Folder
from navsim.storage.out import check_free, content_of, replacing_own


def figures(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Draw figures and tables for a paper.

    Args:
        folder: A run, a sweep or a tune.
        overrides: Command-line strings, or a flat or nested dict.

    Returns:
        The content of figures.json, with its folder under `out`.
    """
    source = existing_folder(folder)
    (settings, given) = read_settings(overrides)
    kind = content_of(source.path)
    picture = RewardMap.load(source.path)
    if kind == "an audit" and not picture:
        raise ConfigError(f"{source.path} is an audit with no map. Name a run, a sweep or a tune.")
    is_finished = kind != "an audit" and has_results(source)
    picture = picture if is_finished or kind == "an audit" else None
    out = user_path(given) if given else source.path / "figures"
    check_free(out, "loose files")
    drawn: dict[str, Figure] = {}
    files = dict[str, bytes]()
    caption = ""
    warnings = list[str]()
    with print_style():
        if is_finished:
            of_kind = {"a run": run_subject, "a tune": tune_subject}.get(kind or "", sweep_subject)
            subject = of_kind(source.path)
            labels = subject.labels(settings)
            warnings = subject.warnings
            table = subject.table(subject.metrics(settings), labels)
            drawn = dict(subject.figures(settings))
            files["table.tex"] = as_latex(table, warnings).encode()
            files["table.md"] = as_markdown(table, warnings).encode()
            caption = table.note
        elif picture:
            labels = Labels.of(settings.labels, [], picture.terms, {})
        else:
            caption = Unfinished.of(source.path).message
            warnings = [caption]
            drawn["curves"] = curves_figure(curves_so_far(source.path), settings)
        if picture:
            drawn["map"] = map_figure(picture, settings, labels)
        files = {
            f"{n}.{settings.format}": rendered(figure, settings.format)
            for n, figure in drawn.items()
        } | files
    for warning in warnings:
        warn(warning)
    with replacing_own(out, [*files, "figures.json"]):
        for name, data in files.items():
            write_bytes(out / name, data)
        write_json(
            out / "figures.json", {"files": list(files), "caption": caption, "warnings": warnings}
        )
    return {**read_json(out / "figures.json"), "out": str(out)}
