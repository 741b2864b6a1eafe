"""What a search leaves: tune.json, the reward as a preset, and the page."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from navsim.common.errors import ConfigError
from navsim.common.files import read_json, write_json, write_text
from navsim.common.log import log
from navsim.config.run_config import Recipe
from navsim.reports.tune import write_tune_page
from navsim.runs.folder import RunFolder
from navsim.sweeps.statistics import estimate
from navsim.tuning.analysis import conflicts, effects
from navsim.tuning.journal import Trial
from navsim.tuning.requirements import Requirement
from navsim.tuning.search import Outcome, Search

PRESET = "conf/rewards/tuned.yaml"
EDGE = 0.02  # of a range


def write_result(
    search: Search, outcome: Outcome, notes: list[str], under_preset: Callable[[], Recipe]
) -> dict[str, Any]:
    """`under_preset` composes the user's settings with the preset, once that is written."""
    out, winner, recipe = search.journal.folder, outcome.winner, search.space.recipe
    found = search.runs.recipe(search.runs.ids(winner, "confirm")[0], "confirm")
    preset = found.to_dict()["rewards"] | {"aliases": dict(recipe.origin.aliases)}
    _write_preset(out / PRESET, yaml.safe_dump(preset, sort_keys=False, allow_unicode=True))
    try:  # an experiment and the command line both come after a preset
        is_overruled = under_preset().reward.to_dict() != found.reward.to_dict()
    except ConfigError:
        is_overruled = True
    content = _content(search, outcome, notes) | {"preset_is_overruled": is_overruled}
    write_json(out / "tune.json", content)
    write_tune_page(out, result := read_json(out / "tune.json"))
    return result


def _write_preset(path: Path, text: str) -> None:
    """One that differs is kept beside it, since the user may have edited it."""
    if path.is_file() and path.read_bytes().splitlines() != text.encode().splitlines():
        names = (path.with_stem(f"{path.stem}_earlier_{number}") for number in count(1))
        kept = path.replace(next(name for name in names if not name.exists()))
        log.warning(f"{path} held another reward. That one is now rewards={kept.stem}.")
    write_text(path, text)


def _content(search: Search, outcome: Outcome, notes: list[str]) -> dict[str, Any]:
    goal, runs, space, winner = search.goal, search.runs, search.space, outcome.winner
    recipe, trials, audit = space.recipe, search.journal.trials, outcome.audits[winner.number]
    scores, is_whole = runs.scores(winner, "confirm"), not runs.error(winner, "confirm")
    is_met = is_whole and goal.is_met(runs.means(winner, "confirm"))
    trained = [(t, runs.means(t, "search")) for t in trials if runs.finished(t, "search")]
    return {
        "status": "met" if is_met and audit["verdict"] != "loophole" else "unmet",
        "overrides": runs.overrides(winner),
        "winner": winner.number,
        "task": recipe.task_name,
        "sim": recipe.config.sim,
        "eval_sim": recipe.eval_sim,
        "sampler": recipe.config.tune.sampler,
        "objective": goal.objective and {"metric": goal.objective, "minimize": goal.minimises},
        "requirements": [_requirement(search, winner, each) for each in goal.requirements],
        "confirmed": scores.estimates(),
        "seeds": scores.seeds,
        "runs": _paths(runs.finished(winner, "confirm"), search.journal.folder),
        "shares": sorted(scores.shares & scores.values.keys()),
        "units": recipe.units,
        "audit": {
            "verdict": audit["verdict"],
            "searched": audit["searched"] or audit["exact"],
            "findings": [f["message"] for f in audit["findings"] if f["severity"] != "note"],
            "folder": f"audit_{winner.number}",
        },
        "conflicts": conflicts(goal, [means for _, means in trained]),
        "warnings": list(dict.fromkeys([*notes, *_warnings(search, outcome)])),
        "space": [asdict(d) | {"is_log": d.is_log} for d in space.dimensions],
        "added": space.added,
        "effects": effects(space, [(t.point, m) for t, m in trained if t.number], goal.metrics),
        "trials": [_trial(search, trial, outcome) for trial in trials],
    }


def _requirement(search: Search, winner: Trial, requirement: Requirement) -> dict[str, Any]:
    by_seed = search.runs.scores(winner, "confirm").by_seed()
    margins = [requirement.margin(metrics) for metrics in by_seed]
    margin = estimate([] if any(map(math.isnan, margins)) else margins)
    return {
        "text": requirement.text,
        "metrics": requirement.metrics,
        "bound": requirement.bound,
        "met": requirement.holds(search.runs.means(winner, "confirm")),
        "margin": asdict(margin),
        "crosses": None if margin.low is None else margin.low < 0 < (margin.high or 0),
    }


def _trial(search: Search, trial: Trial, outcome: Outcome) -> dict[str, Any]:
    runs, audit = search.runs, outcome.audits.get(trial.number)
    means, error = runs.means(trial, "search"), runs.error(trial, "search")
    loophole = trial.loophole
    if audit and audit["verdict"] == "loophole":
        loophole = audit["findings"][0]["message"]
    return {
        "number": trial.number,
        "status": "failed" if error else "trained" if trial.is_trained else "loophole",
        "values": trial.point,
        "overrides": runs.overrides(trial),
        "loophole": loophole or None,
        "error": error or None,
        "met": search.goal.is_met(means),
        "metrics": means,
        "fresh": runs.scores(trial, "fresh").estimates() or None,
        "runs": _paths(runs.finished(trial, "search", "fresh"), search.journal.folder),
    }


def _warnings(search: Search, outcome: Outcome) -> Iterator[str]:
    runs, winner, journal = search.runs, outcome.winner, search.journal
    if error := runs.error(winner, "confirm"):
        yield f"A training of the confirmation failed: {error} Run the same command to finish it."
    if failed := [t for t in journal.trials if runs.error(t, "search")]:
        yield f"{len(failed)} of the trials failed. The first: {runs.error(failed[0], 'search')}"
    for number, audit in outcome.audits.items():
        if number != winner.number:
            yield f"Trial {number} was passed over. {audit['findings'][0]['message']}"
    if len(journal.confirmed) > 1:
        yield (
            f"This folder has tried {len(journal.confirmed)} winners on the test episodes, "
            "which favours the one that you stop at. Another seed gives a clean check."
        )
    for name, values in runs.scores(winner, "confirm").values.items():
        if name in search.goal.metrics and None in values:
            yield f"Some seeds have no {name}, so the result cannot count as met."
    ends = [
        d.key
        for d in search.space.dimensions
        if winner.number and search.space.recipe.config.tune.space
        if not EDGE < d.share_of(winner.point[d.key]) < 1 - EDGE
    ]
    if ends:
        yield f"At an end of its range: {', '.join(ends)}. A wider one may do better."
    results = [run.result() for run in runs.finished(winner, "confirm")]
    yield from [r["unreported_success"] for r in results if "unreported_success" in r][:1]
    yield from next(filter(None, (result["warnings"] for result in results)), [])


def _paths(runs: list[RunFolder], folder: Path) -> list[str]:
    return [os.path.relpath(run.path, folder) for run in runs]
