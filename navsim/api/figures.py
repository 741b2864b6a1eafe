"""navsim.figures"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from navsim.api.options import existing_folder, has_results
from navsim.common.errors import ConfigError
from navsim.common.files import read_json, user_path, write_bytes, write_json
from navsim.common.log import warn
from navsim.config.overrides import Overrides
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.reward_map import map_figures
from navsim.reports.paper.settings import FigureSettings, read_settings
from navsim.reports.paper.style import print_style, rendered
from navsim.reports.paper.subject import (
    Subject,
    curves_figure,
    run_subject,
    sweep_subject,
    tune_subject,
)
from navsim.reports.paper.tables import conditions_tables, effects_files, table_files
from navsim.reports.unfinished import Unfinished, curves_so_far
from navsim.runs.reward_map import RewardMap
from navsim.storage.composing import Folder
from navsim.storage.out import FolderKind, check_free, content_of, guarding_user_files
from navsim.sweeps.summary import Summary


def figures(folder: Folder, overrides: Overrides = ()) -> dict[str, Any]:
    """Draw figures and tables for a paper.

    Args:
        folder: A run, a sweep or a tune.
        overrides: Command-line strings, or a flat or nested dict.

    Returns:
        The content of figures.json, and its folder as the key "out".
    """
    source = existing_folder(folder)
    settings, chosen_out = read_settings(overrides)
    kind = content_of(source.path)
    reward_map = RewardMap.load(source.path)
    if kind == "an audit" and not reward_map:
        raise ConfigError(f"{source.path} is an audit with no map. Name a run, a sweep or a tune.")
    is_finished = kind != "an audit" and has_results(source)
    out = user_path(chosen_out) if chosen_out else source.path / "figures"
    check_free(out, "loose files")

    with print_style():
        if is_finished:
            material = _finished_material(_subject(source.path, kind), reward_map, settings)
        elif kind == "an audit" and reward_map:
            material = _audit_material(reward_map, settings)
        else:
            material = _unfinished_material(source.path, settings)
        files = {
            f"{name}.{settings.format}": rendered(figure, settings.format)
            for name, figure in material.figures.items()
        }
    files |= material.tables

    for warning in material.warnings:
        warn(warning)
    record = {"files": list(files), "caption": material.caption, "warnings": material.warnings}
    with guarding_user_files(out, [*files, "figures.json"]):
        for name, data in files.items():
            write_bytes(out / name, data)
        write_json(out / "figures.json", record)
    return {**read_json(out / "figures.json"), "out": str(out)}


@dataclass(frozen=True)
class _Material:
    """What a folder gives for a paper."""

    figures: dict[str, Figure]
    tables: dict[str, bytes] = field(default_factory=dict)  # by file name
    caption: str = ""
    warnings: list[str] = field(default_factory=list)


def _subject(folder: Path, kind: FolderKind | None) -> Subject:
    if kind == "a run":
        return run_subject(folder)
    if kind == "a tune":
        return tune_subject(folder)
    return sweep_subject(folder)


def _finished_material(
    subject: Subject, reward_map: RewardMap | None, settings: FigureSettings
) -> _Material:
    """Return the figures and the table of finished work, with its reward map if it has one."""
    labels = subject.labels(settings)
    warnings = subject.warnings
    metrics = subject.metrics(settings)
    table = subject.table(metrics, labels)
    drawn = dict(subject.figures(settings))
    tables = table_files("table", [table], warnings, settings.inches)
    if isinstance(subject.result, Summary):
        tables |= effects_files(subject.result, labels, settings.inches)
        by_conditions = conditions_tables(subject.result, subject.meanings, metrics, labels)
        tables |= table_files("conditions", by_conditions, warnings, settings.inches)
    if reward_map:
        drawn |= map_figures(reward_map, settings, labels)
    return _Material(drawn, tables, caption=table.note, warnings=warnings)


def _audit_material(reward_map: RewardMap, settings: FigureSettings) -> _Material:
    """Return an audit's only figure, the map of its reward."""
    labels = Labels.of(settings.labels, [], reward_map.terms, {})
    return _Material(map_figures(reward_map, settings, labels))


def _unfinished_material(folder: Path, settings: FigureSettings) -> _Material:
    """Return the curves so far of unfinished work, with a warning that says so."""
    message = Unfinished.of(folder).message
    curves = curves_figure(curves_so_far(folder), settings)
    return _Material({"curves": curves}, caption=message, warnings=[message])
