"""A tune's answer and tables."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from navsim.reports.formatting import Table, interval, labelled, number
from navsim.storage.folder import RunFolder
from navsim.tuning.goal import Goal
from navsim.tuning.result import SearchedRange, TuneResult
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
    value = interval(result.confirmed.get(metric), metric in result.shares)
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
        as_percent = metric in result.shares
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


def _range(dimension: SearchedRange | Dimension) -> str:
    return f"{number(dimension.low)} to {number(dimension.high)}"
