"""A tune's page."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from navsim.config.requirements import requirements_in
from navsim.reports.formatting import Table, Tone, labelled, listed, number, unit_of
from navsim.reports.pages import blocks
from navsim.reports.pages.page import Block, Headline, Notice, Page
from navsim.reports.pages.pairs import Contestant, Pairs
from navsim.reports.tune import before_and_after, tune_answer, tune_tables
from navsim.storage.command import Command, train_like
from navsim.storage.folder import RunFolder
from navsim.sweeps.effects import RARELY, SUCCESS, default_metrics, meanings_of
from navsim.sweeps.scores import Scores
from navsim.tuning.result import TrialResult, TuneResult

NOTABLE = 0.05  # a relative change in a metric


def write_tune_page(folder: Path, result: TuneResult, out: Path | None = None) -> Path:
    """Write the page of the tune in `folder`, there or into `out`. Return its path."""
    confirmation = RunFolder(folder / result.runs[0])
    episodes = confirmation.result().eval.episodes
    runs = before_and_after(folder, result)
    contestants = [Contestant(name, run) for name, run in runs.items()]
    pairs = Pairs(contestants)
    weights, metrics = tune_tables(result)
    lines = [*tune_answer(result), _why_chosen(result), *_given_up(result, runs["found"])]
    page = Page(
        kind="Tune",
        name=folder.absolute().name,
        subtitle=f"{result.task}, {len(result.trials)} trials, trained in {result.sim} "
        f"and confirmed on {episodes} test episodes in {result.eval_sim}.",
        command=str(Command.load(folder) or ""),
        headlines=list(_headlines(result)),
        notices=[Notice(warning) for warning in result.warnings],
        overview=[blocks.answer(lines), *blocks.tables(metrics)],
        sections={
            "Weights": [
                *blocks.tables(weights),
                *blocks.commands(
                    {"Train with it": train_like(confirmation.path, result.overrides)}
                ),
            ],
            "Replay": pairs.blocks(),
            "Trials": [
                _plane(result),
                *blocks.tables(_effects_table(result), _trials_table(result)),
            ],
        },
        replays=pairs.replays(first=_typical_of_both(contestants)),
        variants=list(runs),
    )
    return page.write(out or folder)


def _headlines(result: TuneResult) -> Iterator[Headline]:
    met = sum(requirement.met for requirement in result.requirements)
    tone: Tone = "good" if result.status == "met" else "bad"
    yield Headline(
        "result", result.status, f"{met} of {len(result.requirements)} requirements", tone
    )
    for metric in result.goal_metrics:
        if metric in result.confirmed:
            found = _with_unit(result, metric, result.confirmed[metric].mean)
            yours = _with_unit(result, metric, result.trials[0].metrics.get(metric))
            yield Headline(metric, found, f"yours: {yours}")


def _with_unit(result: TuneResult, metric: str, value: float | None) -> str:
    text = number(value, metric in result.shares)
    return f"{text} {unit_of(metric, result.units)}".strip()


def _missed(result: TuneResult, metrics: Mapping[str, float]) -> list[str]:
    """Return the requirements that these metrics do not meet."""
    return [
        requirement.text
        for requirement in result.requirements
        if not all(part.holds(metrics) for part in requirements_in(requirement.text))
    ]


def _fresh_means(trial: TrialResult) -> dict[str, float]:
    estimates = (trial.fresh or {}).items()
    return {name: estimate.mean for name, estimate in estimates if estimate.mean is not None}


def _why_chosen(result: TuneResult) -> str:
    """Say how the winner was picked from the finalists."""
    finalists = [trial for trial in result.trials if trial.fresh]
    passing = [trial for trial in finalists if not _missed(result, _fresh_means(trial))]
    if len(finalists) < 2:
        return f"Why trial {result.winner}: there was no other finalist."
    numbers = listed([str(trial.number) for trial in finalists])
    opening = f"Why trial {result.winner}: trials {numbers} were trained again on fresh seeds."
    if result.trials[result.winner] not in passing:
        return f"{opening} It missed a requirement there, and was ranked the likeliest to pass."
    if result.audit.verdict == "loophole":
        return (
            f"{opening} Each that met the requirements there has a loophole, and it ranked first."
        )
    if len(passing) == 1:
        return f"{opening} Only it met the requirements there."
    merit = "the likeliest to pass again"
    if result.objective:
        merit = f"the best in {result.objective.metric} of those that are likely to pass again"
    return (
        f"{opening} Of the {len(passing)} that met the requirements there, it is the one without a "
        f"loophole that a model of all the trainings ranked {merit}."
    )


def _given_up(result: TuneResult, found: RunFolder) -> list[str]:
    """Name the main metrics in which each of the winner's seeds is notably worse than yours."""
    yours = result.trials[0].metrics
    winner = result.trials[result.winner]
    if not result.winner or not winner.fresh:
        return []
    meanings = meanings_of([Scores.of([found], None)])
    changes = []
    for metric in default_metrics(meanings, compares_trainings=False):
        meaning = meanings[metric]
        is_comparable = meaning.counts_failures or yours.get(SUCCESS, 0) >= RARELY
        if not (meaning.better and is_comparable and metric in yours and metric in winner.fresh):
            continue
        values = [value for value in winner.fresh[metric].values if value is not None]
        sign = 1 if meaning.better == "lower" else -1
        losses = [sign * (value - yours[metric]) for value in values]
        if min(losses, default=0) > NOTABLE * abs(yours[metric]):
            before = _with_unit(result, metric, yours[metric])
            after = _with_unit(result, metric, winner.fresh[metric].mean)
            changes.append(f"{metric} went from {before} to {after}")
    if not changes:
        return []
    return [f"What it gave up: {listed(changes)}. Yours is one seed, so this is not a test."]


def _typical_of_both(contestants: list[Contestant]) -> list[int]:
    """Return the episodes that both policies saved, those with their commonest outcomes first."""
    rates = [contestant.run.result().eval.outcomes for contestant in contestants]

    def rarer_outcome_rate(seed: int) -> float:
        outcomes = [contestant.replays[seed].outcome for contestant in contestants]
        return min(rate[outcome] for rate, outcome in zip(rates, outcomes, strict=True))

    before, after = contestants
    shared = sorted(before.replays.keys() & after.replays.keys())
    return sorted(shared, key=rarer_outcome_rate, reverse=True)


def _plane(result: TuneResult) -> Block:
    """Return the chart of the trials by two metrics. Unmet metrics come first in its menus."""
    unmet = [requirement for requirement in result.requirements if not requirement.met]
    names = [name for requirement in unmet for name in requirement.metrics]
    names += result.goal_metrics
    names += [name for trial in result.trials for name in trial.metrics]
    metrics = [
        {
            "name": name,
            "label": labelled(name, result.units),
            "is_rate": name in result.shares,
        }
        for name in dict.fromkeys(names)
    ]
    saved = result.to_json()
    keys = ("trials", "winner", "requirements", "confirmed")
    return {"kind": "plane", "metrics": metrics, **{key: saved[key] for key in keys}}


def _effects_table(result: TuneResult) -> Table:
    """Return how each setting moved each metric. With too few trials it has no rows."""
    metrics = list(result.effects)
    keys = list(next(iter(result.effects.values()), ()))
    rows = []
    tones: dict[tuple[int, int], Tone] = {}
    for row, key in enumerate(keys):
        effects = [result.effects[metric][key] for metric in metrics]
        rows.append([key, *(f"{effect.effect:+.2f}" for effect in effects)])
        for column, effect in enumerate(effects, 1):
            tones[row, column] = "strong" if effect.is_clear else "faint"
    note = (
        "The effect on a metric's rank among the trials, with the other settings held. "
        "A weight counts by its size. Grey could be chance."
    )
    title = "Which weights moved which metric"
    return Table(title, ["more of", *metrics], rows, note=note, tones=tones)


def _trials_table(result: TuneResult) -> Table:
    """Return a row for each trial, with what it missed, its metrics and its settings."""
    keys = [dimension.key for dimension in result.space]
    metrics = result.goal_metrics
    rows = [
        [
            _trial_name(trial, result),
            _verdict_on(trial, result),
            *(_with_fresh(trial, metric, metric in result.shares) for metric in metrics),
            *(number(trial.values.get(key)) for key in keys),
        ]
        for trial in result.trials
    ]
    return Table(
        "Every trial, on one seed and the validation episodes",
        ["trial", "result", *(labelled(metric, result.units) for metric in metrics), *keys],
        rows,
        words=(0, 1),
        note="In brackets, a finalist's mean on fresh seeds.",
        tones={(result.winner, 0): "strong"},
    )


def _trial_name(trial: TrialResult, result: TuneResult) -> str:
    parts = [str(trial.number)]
    if trial.number == 0:
        parts.append("yours")
    if trial.number == result.winner:
        parts.append("chosen")
    return ", ".join(parts)


def _verdict_on(trial: TrialResult, result: TuneResult) -> str:
    if trial.loophole:
        return "has a loophole"
    if trial.error:
        return "failed to train"
    missed = _missed(result, trial.metrics)
    return f"misses {' and '.join(missed)}" if missed else "met"


def _with_fresh(trial: TrialResult, metric: str, as_percent: bool) -> str:
    """Format a trial's metric, and in brackets its mean on fresh seeds, if it has one."""
    in_search = number(trial.metrics.get(metric), as_percent)
    fresh = (trial.fresh or {}).get(metric)
    return f"{in_search} ({number(fresh.mean, as_percent)})" if fresh else in_search
