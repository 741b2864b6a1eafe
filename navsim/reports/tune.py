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
from navsim.tuning.result import SearchedRange, TrialResult, TunedRequirement, TuneResult
from navsim.tuning.search import Progress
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
    advice = [OVERRULED] if result.preset_is_overruled else []
    return [*tune_verdict(result), *advice]


def tune_warnings(result: TuneResult) -> list[str]:
    """Return what a reader of its numbers alone would miss."""
    headline, *rest, audited = tune_verdict(result)
    audit = result.audit
    is_met = result.status == "met"
    is_clear = audit.verdict == "clear" and audit.searched and not audit.findings
    warnings = [] if is_met else [headline]
    warnings += rest
    if not is_clear:
        warnings.append(audited)
    return [*warnings, *result.warnings]


def tune_verdict(result: TuneResult) -> Iterator[str]:
    requirements = result.requirements
    audit = result.audit
    seeds = len(result.seeds)
    who = f"trial {result.winner}" if result.winner else "your own reward"
    noun = "seed" if seeds == 1 else "seeds"
    where = f"{seeds} further {noun} and the test episodes"
    if result.status == "met":
        yield f"met: {who} meets every requirement on {where}, in {result.eval_sim}."
    elif audit.verdict == "loophole" and all(each.met for each in requirements):
        yield (
            f"unmet: {who} meets every requirement on {where}, but its reward has a loophole. "
            "Give its overrides to navsim audit for a fix, and tune from there."
        )
    else:
        yield f"unmet: the nearest of {len(result.trials)} trials is {who}, evaluated on {where}."
        for each in requirements:
            if not each.met:
                yield f"It misses {each.text}: {_values(result, each.metrics)}."
        objective = result.objective
        if objective and objective.metric not in result.confirmed:
            yield f"{objective.metric} was not measured, so there is nothing to improve."
        for conflict in result.conflicts:
            yield CONFLICTS[conflict.kind].format(*conflict.requirements)
    crossing = [each.text for each in requirements if each.crosses]
    if crossing:
        yield (
            f"The 95% interval still includes the threshold for {' and for '.join(crossing)}. "
            "More tune.seeds would narrow it."
        )
    if seeds == 1:
        yield "One seed gives no interval, so another may not do the same."
    name = "The audit" if audit.searched else "The quick audit, of scripts alone,"
    said = {
        "clear": "finds no loophole.",
        "fragile": "finds no loophole, but the reward is fragile.",
        "loophole": "finds a loophole.",
        "unknown": "could not reach a verdict on this reward, so it may have a loophole.",
    }[audit.verdict]
    yield " ".join([name, said, *audit.findings])


def _values(result: TuneResult, metrics: Sequence[str]) -> str:
    found = {m: interval(result.confirmed.get(m), is_rate(m, result.shares)) for m in metrics}
    return ", ".join(f"{m} is {'not measured' if v == '-' else v}" for m, v in found.items())


def tune_commands(result: TuneResult, out: Path) -> dict[str, str]:
    """Return what to add to the settings that the tune was given."""
    preset = shlex.join(["--config-dir", str(out / "conf"), "rewards=tuned"])
    overrides = {"Overrides": shlex.join(result.overrides)} if result.overrides else {}
    return overrides if result.preset_is_overruled else {**overrides, "Preset": preset}


def tune_tables(result: TuneResult) -> list[Table]:
    users_trial = result.trials[0]
    winner = result.trials[result.winner]
    weights = [
        [d.key, *(number(t.values.get(d.key)) for t in (users_trial, winner)), _range(d)]
        for d in result.space
    ]
    rows = []
    for metric in result.goal_metrics:
        as_percent = is_rate(metric, result.shares)
        asked = []
        for each in (each for each in result.requirements if metric in each.metrics):
            asked.append(f"{each.text.removeprefix(metric).strip()}: {_state(each)}")
        objective = result.objective
        if objective and objective.metric == metric:
            asked.append("minimise" if objective.minimize else "maximise")
        before, after = users_trial.metrics.get(metric), result.confirmed.get(metric)
        cells = [number(before, as_percent), interval(after, as_percent), "; ".join(asked)]
        rows.append([labelled(metric, result.units), *cells])
    return [
        Table("Weights and parameters", ["setting", "yours", "found", "searched"], weights),
        Table(
            "Before and after",
            ["metric", "yours", "found: mean [95%]", "asked for"],
            rows,
            words=(0, 3),
            note="Yours is one seed, on the validation episodes.",
        ),
    ]


def space_table(dimensions: Sequence[Dimension], added: Sequence[str], held: str) -> Table:
    rows = [
        [d.key, _range(d), "log" if d.is_log else "linear", "added" if d.term in added else ""]
        for d in dimensions
    ]
    note = f"{held} keeps its weight, since the scale does not matter." if held else ""
    return Table("Search space", ["setting", "range", "scale", "term"], rows, (0, 2, 3), note)


def trial_rows(result: TuneResult) -> list[dict[str, Any]]:
    return [
        {
            "trial": t.number,
            "status": t.status,
            "met": t.met,
            **t.values,
            **t.metrics,
        }
        for t in result.trials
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
    metrics = result.goal_metrics
    units = result.units
    data = result.to_json()
    unmet = [name for each in result.requirements if not each.met for name in each.metrics]
    names = dict.fromkeys([*unmet, *metrics, *(m for t in result.trials for m in t.metrics)])
    return write_page(
        out or folder,
        title=f"Tune: {folder.absolute().name}",
        subtitle=f"{result.task}, {len(result.trials)} trials, trained in {result.sim} "
        f"and confirmed on {RunFolder(folder / result.runs[0]).result().eval.episodes} test "
        f"episodes in {result.eval_sim}.",
        command=str(Command.load(folder) or ""),
        answer=tune_answer(result),
        warnings=result.warnings,
        commands={"Train with it": train_like(folder / result.runs[0], result.overrides)},
        tables=[asdict(table) for table in tune_tables(result)[::-1]],
        search={
            "metrics": [
                {"name": m, "label": labelled(m, units), "isRate": is_rate(m, result.shares)}
                for m in names
            ],
            **{
                key: data[key]
                for key in ("trials", "winner", "requirements", "effects", "confirmed")
            },
        },
        **replays_data(_same_episodes(before_and_after(folder, result))),
        sideBySide="Before and after, on the same episode",
        appendix=[asdict(_trials_table(result))],
    )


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
        return Shown(
            f"{name}, episode {seed}{rarity}",
            replay,
            runs[name].config()["gamma"],
            {"variant": name},
        )

    before, after = kept.values()
    seeds = sorted(
        sorted(before.keys() & after.keys()),
        key=lambda seed: -min(rates[name][kept[name][seed].outcome] for name in runs),
    )
    return [shown(name, seed) for seed in seeds for name in runs]


def _trials_table(result: TuneResult) -> Table:
    keys = [d.key for d in result.space]
    metrics = result.goal_metrics
    rows = [
        [
            str(t.number),
            ", ".join(_marks(t, result)),
            *(_with_fresh(t, m, is_rate(m, result.shares)) for m in metrics),
            *(number(t.values.get(key)) for key in keys),
        ]
        for t in result.trials
    ]
    columns = ["trial", "", *(labelled(m, result.units) for m in metrics), *keys]
    note = "In brackets, a finalist's mean on fresh seeds."
    return Table("Every trial, on one seed and the validation episodes", columns, rows, (1,), note)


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
    in_search = number(trial.metrics.get(metric), as_percent)
    fresh = (trial.fresh or {}).get(metric)
    return f"{in_search} ({number(fresh.mean, as_percent)})" if fresh else in_search


def _state(requirement: TunedRequirement) -> str:
    return "met" if requirement.met else "unmet"


def _range(dimension: SearchedRange | Dimension) -> str:
    return f"{number(dimension.low)} to {number(dimension.high)}"
