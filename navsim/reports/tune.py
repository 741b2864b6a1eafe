"""A tune's answer, tables and page."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from navsim.reports.animation import Shown, commonest_first, replays_data
from navsim.reports.formatting import Table, interval, is_rate, labelled, number
from navsim.reports.page import write_page
from navsim.storage.command import Command, train_like
from navsim.storage.folder import RunFolder
from navsim.tuning.goal import Goal
from navsim.tuning.result import SearchedRange, TrialResult, TuneResult
from navsim.tuning.search import Progress, TrialAudit
from navsim.tuning.space import Dimension

DOING = {
    "search": "trying",
    "fresh": "retraining",
    "audit": "auditing trial",
    "confirm": "confirming",
    "done": "evaluated trial",
}
CONFLICTS = {
    "never_met": "No trial met {}, even alone.",
    "never_together": "Some trials met {}, and some met {}, but none met both.",
    "opposed": "Trials that did better on {} did worse on {}.",
}
AUDIT_VERDICTS = {
    "clear": "finds no loophole.",
    "fragile": "finds no loophole, but the reward is fragile.",
    "loophole": "finds a loophole.",
    "unknown": "could not reach a verdict on this reward, so it may have a loophole.",
}
OVERRULED = (
    "Your experiment or overrides set the reward, and would win over the preset rewards=tuned. "
    "Add the overrides below, or take those settings out before you use the preset."
)

RARE = 0.1  # of the episodes


def progress_note(progress: Progress, goal: Goal) -> str:
    note = f"{DOING[progress.doing]} {', '.join(map(str, progress.trials))}"
    best = progress.best
    if not best:
        return note
    values = ", ".join(f"{name} {number(best.get(name))}" for name in goal.metrics)
    return f"{note}; {'best' if goal.is_met(best) else 'nearest'} so far: {values}"


def tune_answer(result: TuneResult) -> list[str]:
    lines = [_headline(result), *_caveats(result), _audit_line(result.audit)]
    if result.preset_is_overruled:
        lines.append(OVERRULED)
    return lines


def tune_warnings(result: TuneResult) -> list[str]:
    """Return what a reader of the tune's numbers alone would miss."""
    warnings = []
    if result.status != "met":
        warnings.append(_headline(result))
    warnings += _caveats(result)
    audit = result.audit
    is_clear = audit.verdict == "clear" and audit.searched and not audit.findings
    if not is_clear:
        warnings.append(_audit_line(audit))
    return warnings + result.warnings


def _headline(result: TuneResult) -> str:
    seeds = len(result.seeds)
    who = f"trial {result.winner}" if result.winner else "your own reward"
    noun = "seed" if seeds == 1 else "seeds"
    where = f"{seeds} further {noun} and the test episodes"
    if result.status == "met":
        return f"met: {who} meets every requirement on {where}, in {result.eval_sim}."
    if _fails_only_the_audit(result):
        return (
            f"unmet: {who} meets every requirement on {where}, but its reward has a loophole. "
            "Give its overrides to navsim audit for a fix, and tune from there."
        )
    return f"unmet: the nearest of {len(result.trials)} trials is {who}, evaluated on {where}."


def _fails_only_the_audit(result: TuneResult) -> bool:
    all_met = all(requirement.met for requirement in result.requirements)
    return all_met and result.audit.verdict == "loophole"


def _caveats(result: TuneResult) -> Iterator[str]:
    """Yield what the winner misses, and how uncertain its result is."""
    if result.status != "met" and not _fails_only_the_audit(result):
        yield from _shortfalls(result)
    crossing = [requirement.text for requirement in result.requirements if requirement.crosses]
    if crossing:
        yield (
            f"The 95% interval still includes the threshold for {' and for '.join(crossing)}. "
            "More tune.seeds would narrow it."
        )
    if len(result.seeds) == 1:
        yield "One seed gives no interval, so another may not do the same."


def _shortfalls(result: TuneResult) -> Iterator[str]:
    for requirement in result.requirements:
        if not requirement.met:
            values = ", ".join(_confirmed_value(result, metric) for metric in requirement.metrics)
            yield f"It misses {requirement.text}: {values}."
    objective = result.objective
    if objective and objective.metric not in result.confirmed:
        yield f"{objective.metric} was not measured, so there is nothing to improve."
    for conflict in result.conflicts:
        yield CONFLICTS[conflict.kind].format(*conflict.requirements)


def _audit_line(audit: TrialAudit) -> str:
    name = "The audit" if audit.searched else "The quick audit, of scripts alone,"
    return " ".join([name, AUDIT_VERDICTS[audit.verdict], *audit.findings])


def _confirmed_value(result: TuneResult, metric: str) -> str:
    value = interval(result.confirmed.get(metric), is_rate(metric, result.shares))
    return f"{metric} is not measured" if value == "-" else f"{metric} is {value}"


def tune_commands(result: TuneResult, out: Path) -> dict[str, str]:
    """Return what to add to the settings that the tune was given."""
    commands = {}
    if result.overrides:
        commands["Overrides"] = shlex.join(result.overrides)
    if not result.preset_is_overruled:
        commands["Preset"] = shlex.join(["--config-dir", str(out / "conf"), "rewards=tuned"])
    return commands


def tune_tables(result: TuneResult) -> list[Table]:
    return [_weights_table(result), _metrics_table(result)]


def _weights_table(result: TuneResult) -> Table:
    before = result.trials[0].values
    after = result.trials[result.winner].values
    rows = [
        [d.key, number(before.get(d.key)), number(after.get(d.key)), _range(d)]
        for d in result.space
    ]
    return Table("Weights and parameters", ["setting", "yours", "found", "searched"], rows)


def _metrics_table(result: TuneResult) -> Table:
    rows = []
    for metric in result.goal_metrics:
        as_percent = is_rate(metric, result.shares)
        before = number(result.trials[0].metrics.get(metric), as_percent)
        after = interval(result.confirmed.get(metric), as_percent)
        rows.append([labelled(metric, result.units), before, after, _asked_for(metric, result)])
    return Table(
        "Before and after",
        ["metric", "yours", "found: mean [95%]", "asked for"],
        rows,
        words=(0, 3),
        note="Yours is one seed, on the validation episodes.",
    )


def _asked_for(metric: str, result: TuneResult) -> str:
    """Say what the user asked of a metric, and whether the winner meets it."""
    asked = []
    for requirement in result.requirements:
        if metric in requirement.metrics:
            condition = requirement.text.removeprefix(metric).strip()
            state = "met" if requirement.met else "unmet"
            asked.append(f"{condition}: {state}")
    objective = result.objective
    if objective and objective.metric == metric:
        asked.append("minimise" if objective.minimize else "maximise")
    return "; ".join(asked)


def space_table(dimensions: Sequence[Dimension], added: Sequence[str], held: str) -> Table:
    rows = [
        [d.key, _range(d), "log" if d.is_log else "linear", "added" if d.term in added else ""]
        for d in dimensions
    ]
    note = f"{held} keeps its weight, since the scale does not matter." if held else ""
    return Table(
        "Search space", ["setting", "range", "scale", "term"], rows, words=(0, 2, 3), note=note
    )


def trial_rows(result: TuneResult) -> list[dict[str, Any]]:
    return [
        {
            "trial": trial.number,
            "status": trial.status,
            "met": trial.met,
            **trial.values,
            **trial.metrics,
        }
        for trial in result.trials
    ]


def before_and_after(folder: Path, result: TuneResult) -> dict[str, RunFolder]:
    """Return two runs that played the same validation episodes."""
    users_trial = result.trials[0]
    winner = result.trials[result.winner]
    return {
        "yours": RunFolder(folder / users_trial.runs[0]),
        "found": RunFolder(folder / winner.runs[-1]),
    }


def write_tune_page(folder: Path, result: TuneResult, out: Path | None = None) -> Path:
    """Write the page of the tune in `folder`, there or into `out`. Return its path."""
    confirmation = folder / result.runs[0]
    episodes = RunFolder(confirmation).result().eval.episodes
    return write_page(
        out or folder,
        title=f"Tune: {folder.absolute().name}",
        subtitle=f"{result.task}, {len(result.trials)} trials, trained in {result.sim} "
        f"and confirmed on {episodes} test episodes in {result.eval_sim}.",
        command=str(Command.load(folder) or ""),
        answer=tune_answer(result),
        warnings=result.warnings,
        commands={"Train with it": train_like(confirmation, result.overrides)},
        tables=[asdict(_metrics_table(result)), asdict(_weights_table(result))],
        search=_search_data(result),
        **replays_data(_same_episodes(before_and_after(folder, result))),
        sideBySide="Before and after, on the same episode",
        appendix=[asdict(_trials_table(result))],
    )


def _search_data(result: TuneResult) -> dict[str, Any]:
    """Return what the page's charts of the trials need. Unmet metrics come first."""
    unmet = [requirement for requirement in result.requirements if not requirement.met]
    names = [name for requirement in unmet for name in requirement.metrics]
    names += result.goal_metrics
    names += [name for trial in result.trials for name in trial.metrics]
    metrics = [
        {
            "name": name,
            "label": labelled(name, result.units),
            "isRate": is_rate(name, result.shares),
        }
        for name in dict.fromkeys(names)
    ]
    saved = result.to_json()
    keys = ("trials", "winner", "requirements", "effects", "confirmed")
    return {"metrics": metrics, **{key: saved[key] for key in keys}}


def _same_episodes(runs: dict[str, RunFolder]) -> list[Shown]:
    """Return the episodes that both runs kept.

    One typical of both comes first, and a rare one says so.
    """
    kept = {name: {r.seed: r for r in commonest_first(run)} for name, run in runs.items()}
    rates = {name: run.result().eval.outcomes for name, run in runs.items()}

    def shown(name: str, seed: int) -> Shown:
        replay = kept[name][seed]
        rate = rates[name][replay.outcome]
        rarity = f" (only {rate:.2%} end so)" if rate < RARE else ""
        label = f"{name}, episode {seed}{rarity}"
        return Shown(label, replay, runs[name].config()["gamma"], more={"variant": name})

    def rarer_outcome_rate(seed: int) -> float:
        return min(rates[name][kept[name][seed].outcome] for name in runs)

    before, after = kept.values()
    seeds = sorted(before.keys() & after.keys())
    seeds.sort(key=rarer_outcome_rate, reverse=True)
    return [shown(name, seed) for seed in seeds for name in runs]


def _trials_table(result: TuneResult) -> Table:
    """Return a row for each trial, with its metrics and its settings."""
    keys = [d.key for d in result.space]
    metrics = result.goal_metrics
    rows = [
        [
            str(trial.number),
            ", ".join(_marks(trial, result)),
            *(_with_fresh(trial, metric, is_rate(metric, result.shares)) for metric in metrics),
            *(number(trial.values.get(key)) for key in keys),
        ]
        for trial in result.trials
    ]
    columns = ["trial", "", *(labelled(metric, result.units) for metric in metrics), *keys]
    note = "In brackets, a finalist's mean on fresh seeds."
    return Table(
        "Every trial, on one seed and the validation episodes", columns, rows, words=(1,), note=note
    )


def _marks(trial: TrialResult, result: TuneResult) -> Iterator[str]:
    if trial.number == 0:
        yield "yours"
    if trial.number == result.winner:
        yield "chosen"
    if trial.loophole:
        yield "loophole"
    elif trial.error:
        yield "failed"
    elif trial.met:
        yield "met"


def _with_fresh(trial: TrialResult, metric: str, as_percent: bool) -> str:
    """Format a trial's metric, and in brackets its mean on fresh seeds, if it has one."""
    in_search = number(trial.metrics.get(metric), as_percent)
    fresh = (trial.fresh or {}).get(metric)
    return f"{in_search} ({number(fresh.mean, as_percent)})" if fresh else in_search


def _range(dimension: SearchedRange | Dimension) -> str:
    return f"{number(dimension.low)} to {number(dimension.high)}"
