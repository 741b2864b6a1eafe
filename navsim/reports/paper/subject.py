"""A run, a sweep or a tune, as what its figures are drawn from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from matplotlib.figure import Figure

from navsim.agents.intervals import Estimate
from navsim.agents.summary import Meaning
from navsim.common.errors import ConfigError, suggest
from navsim.common.files import read_json
from navsim.reports.bands import Band, bands_of
from navsim.reports.formatting import Table
from navsim.reports.paper import plots
from navsim.reports.paper.labels import Labels
from navsim.reports.paper.paths import paths_figure
from navsim.reports.paper.settings import FigureSettings
from navsim.reports.paper.tables import metric_table, sweep_table
from navsim.reports.run import with_warnings
from navsim.reports.sweep import open_questions, qualifications
from navsim.reports.tune import before_and_after, tune_warnings
from navsim.runs.trends import VALIDATION_SUCCESS
from navsim.storage.folder import RunFolder
from navsim.storage.replays import Replay, SavedReplays
from navsim.storage.result import RunResult
from navsim.sweeps.effects import meanings_of
from navsim.sweeps.manifest import Manifest
from navsim.sweeps.scores import Scores
from navsim.sweeps.summary import Summary
from navsim.tuning.result import TuneResult


@dataclass(frozen=True)
class Subject:
    result: RunResult | Summary | TuneResult
    units: Mapping[str, str]
    runs: Mapping[str, Sequence[RunFolder]]  # whose curves are drawn, by variant
    policies: Mapping[str, RunFolder]  # whose paths are drawn, by variant
    known: Sequence[str]  # the metrics that it has
    usual: Sequence[str]  # those of its table, unless the user chooses
    table: Callable[[Sequence[str], Labels], Table]
    warnings: list[str]
    meanings: Mapping[str, Meaning] = field(default_factory=dict)  # of a sweep's metrics

    @cached_property
    def curves(self) -> dict[str, dict[str, Band]]:
        return {name: bands_of(runs) for name, runs in self.runs.items()}

    @cached_property
    def logged(self) -> list[str]:
        return list(dict.fromkeys(key for curves in self.curves.values() for key in curves))

    def labels(self, settings: FigureSettings) -> Labels:
        terms = [key.removeprefix("reward/") for key in self.logged if key.startswith("reward/")]
        others = [*self.known, *self.logged, *terms]
        return Labels.of(settings.labels, list(self.runs), others, self.units)

    def metrics(self, settings: FigureSettings) -> list[str]:
        """Return the metrics for the table: those that the user chose, or else the usual."""
        names = [*self.known, *self.logged]
        for name in settings.metrics:
            if name not in names:
                raise ConfigError(f"figures.metrics: there is no '{name}'. {suggest(name, names)}")
        chosen = [name for name in settings.metrics if name in self.known]
        return chosen if chosen else list(self.usual)

    def figures(self, settings: FigureSettings) -> Iterator[tuple[str, Figure]]:
        """Yield the name and the figure of each kind that applies."""
        result = self.result
        metrics = self.metrics(settings)
        labels = self.labels(settings)
        width = settings.inches
        keys = self._curve_keys(settings)
        if keys:
            yield "curves", plots.curves(self.curves, keys, labels, width)
        if isinstance(result, Summary) and result.rivals:
            yield "differences", plots.differences(result, labels, width)
        if isinstance(result, TuneResult):
            plane = list(dict.fromkeys([*metrics, *self.known]))[:2]
            yield "trials", plots.trials(result, plane, labels, width)
        replays = self._same_episode(settings.episode)
        if replays:
            yield "paths", paths_figure(replays, labels, width)

    def _curve_keys(self, settings: FigureSettings) -> list[str]:
        """Return the curves that the user chose, or else success and then the terms."""
        chosen = [name for name in settings.metrics if name not in self.known]
        if chosen:
            return chosen
        keys = [key for key in self.logged if key.startswith("outcome/success")]
        validations = [
            curves[VALIDATION_SUCCESS]
            for curves in self.curves.values()
            if VALIDATION_SUCCESS in curves
        ]
        if any(len(band.mean) > 1 for band in validations):
            keys.append(VALIDATION_SUCCESS)
        return keys + [key for key in self.logged if key.startswith("reward/")]

    def _same_episode(self, episode: int | None) -> dict[str, Replay]:
        """Return each policy's replay of an episode.

        By default that is the first, so that none is picked for how it looks.
        """
        alike: dict[str, Replay] = {}
        others = []
        for name, run in self.policies.items():
            saved = SavedReplays(run.path)
            if episode is not None and episode not in saved:
                raise ConfigError(_no_such_episode(name, episode, sorted(saved)))
            replay = saved[min(saved) if episode is None else episode] if saved else None
            if not replay or not replay.drawing:
                continue
            if not alike or replay.starts_like(next(iter(alike.values()))):
                alike[name] = replay
            else:
                others.append(name)
        if others:
            self.warnings.append(
                f"The paths leave out {', '.join(others)}, which used a different scene."
            )
        return alike


def _no_such_episode(policy: str, episode: int, saved: Sequence[int]) -> str:
    is_unbroken = len(saved) > 2 and saved[-1] - saved[0] == len(saved) - 1
    choices = f"{saved[0]} to {saved[-1]}" if is_unbroken else ", ".join(map(str, saved[:20]))
    return (
        f"figures.episode: {policy} has no replay of episode {episode}. "
        f"It has {choices or 'none'}. Choose one of those, or evaluate the policy again."
    )


def curves_figure(curves: Mapping[str, Mapping[str, Band]], settings: FigureSettings) -> Figure:
    """Plot the curves of unfinished work, which has nothing else."""
    logged = list(
        dict.fromkeys(key for variant_curves in curves.values() for key in variant_curves)
    )
    unlogged = [name for name in settings.metrics if name not in logged]
    if unlogged:
        name = unlogged[0]
        raise ConfigError(f"figures.metrics: there is no '{name}' yet. {suggest(name, logged)}")
    usual = [key for key in logged if key.startswith(("outcome/success", "reward/"))]
    keys = settings.metrics or sorted(usual, key=lambda key: key.startswith("reward/"))
    if not keys:
        raise ConfigError("This is unfinished, and has no curves yet. Let it train for longer.")
    terms = [key.removeprefix("reward/") for key in usual]
    labels = Labels.of(settings.labels, list(curves), [*logged, *terms], {})
    figure = plots.curves(curves, keys, labels, settings.inches)
    figure.suptitle("Unfinished", fontsize="medium")
    return figure


def run_subject(path: Path) -> Subject:
    run = RunFolder(path)
    result = with_warnings(run)
    scores = Scores.of([run], None)
    name = path.absolute().name
    evaluation = result.eval
    known = list(scores.values)
    usual = [
        metric
        for metric in known
        if metric in evaluation.metrics or metric.removesuffix("_rate") in evaluation.outcomes
    ]
    note = f"One seed, on {evaluation.episodes} {evaluation.split} episodes in {evaluation.sim}."
    return Subject(
        result=result,
        units=scores.units,
        runs={name: [run]},
        policies={name: run},
        known=known,
        usual=usual,
        table=partial(metric_table, {name: scores.estimates()}, scores.shares, note),
        warnings=result.warnings,
    )


def sweep_subject(path: Path) -> Subject:
    """Summarise the sweep afresh, so that a run that has gone missing is noticed."""
    manifest = Manifest.read(path)
    if (path / "summary.json").is_file():  # `report` may have chosen others
        saved = read_json(path / "summary.json", "baseline", "compare")
        compared = saved.get("compared", saved["compare"])
        manifest = replace(manifest, baseline=saved["baseline"], compare=compared)
    summary = manifest.summary()
    runs = manifest.variants()
    meanings = meanings_of([Scores.of(variant_runs, None) for variant_runs in runs.values()])
    return Subject(
        result=summary,
        units=summary.units,
        runs=runs,
        policies={name: variant_runs[0] for name, variant_runs in runs.items() if variant_runs},
        known=summary.metrics,
        usual=[summary.compare],
        table=partial(sweep_table, summary, meanings),
        warnings=[*open_questions(summary), *qualifications(summary), *summary.warnings],
        meanings=meanings,
    )


def tune_subject(path: Path) -> Subject:
    result = TuneResult.read(path)
    policies = before_and_after(path, result)
    users_metrics = result.trials[0].metrics
    confirming = [RunFolder(path / run) for run in result.runs]
    runs = {"yours": [policies["yours"]], "found": confirming}
    yours = {metric: Estimate.point(value) for metric, value in users_metrics.items()}
    note = (
        f"Found: means over {len(confirming)} seeds on the test episodes, with 95% intervals. "
        "Yours: one seed, on the validation episodes."
    )
    table = partial(metric_table, {"yours": yours, "found": result.confirmed}, result.shares, note)
    return Subject(
        result=result,
        units=result.units,
        runs=runs,
        policies=policies,
        known=list(dict.fromkeys([*users_metrics, *result.confirmed])),
        usual=result.goal_metrics,
        table=table,
        warnings=tune_warnings(result),
    )
