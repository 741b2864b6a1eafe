"""navsim.tune"""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from navsim.agents.training import one_thread
from navsim.api.audit import run_audit
from navsim.api.messages import before_training, resumable, say_where_wandb_is, show_table
from navsim.api.options import Folder, Folders, composer_for
from navsim.common.errors import ConfigError, suggest
from navsim.common.files import read_json, write_json
from navsim.common.log import Advance, progress_bar, status
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides, as_texts, key_of, literal, parse_override
from navsim.config.run_config import Recipe
from navsim.reports.tune import space_table, trial_rows
from navsim.runs.checks import check_recipe, check_training
from navsim.runs.folder import find_runs
from navsim.runs.identity import check_same_run
from navsim.runs.memory import workers_for
from navsim.runs.out import check_free, choose_out, claim_for
from navsim.runs.tracking.tracker import Tracker, publish_summary
from navsim.sweeps.jobs import SweepJob
from navsim.sweeps.launchers import launch, needs_hydra
from navsim.sweeps.naming import wandb_group
from navsim.sweeps.preflight import known_metrics
from navsim.sweeps.scores import check_compare
from navsim.tuning.defaults import default_space, held
from navsim.tuning.journal import Journal, Trial
from navsim.tuning.requirements import Goal
from navsim.tuning.result import write_result
from navsim.tuning.runs import Runs
from navsim.tuning.screening import Screen
from navsim.tuning.search import Search
from navsim.tuning.space import Space
from navsim.workers.pool import Pool
from navsim.workers.worker import available_cores

LAUNCHING = ("hydra/", "hydra.launcher")
LEAST_ROUNDS = 4  # with all trials in one batch, none could learn from another


def tune(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Search for weights that meet `tune.require`. Returns tune.json, with `out`.

    `unmet` is a status, not an error.
    """
    composer, texts = composer_for(config_dir, config_name, from_run, trust), as_texts(overrides)
    draft = composer.draft(texts)
    if draft.files.choices["hydra/sweeper"] != "basic" or "seeds" in draft.typed:
        raise ConfigError(
            "tune takes no hydra/sweeper and no seeds. Set tune.trials or tune.seeds."
        )
    # Merging leaves no trace of an empty table.
    if any(key_of(t) == "tune.space" and parse_override(t).value() == {} for t in texts):
        raise ConfigError("tune.space has 0 ranges. Give some, or leave it out for the default.")
    recipe, texts = draft.recipe(), [t for t in texts if not key_of(t).startswith(LAUNCHING)]
    config, goal = recipe.config, Goal.of(recipe.config.tune)
    check_free(out := choose_out(config.out, "tune"), "a tune")
    notes, screen = check_training(recipe, trains_here=not needs_hydra(draft)), Screen(recipe)
    notes += _check_goal(goal, recipe, screen)
    space = _space(recipe, goal, screen)
    runs = Runs(space, out, lambda more: composer.compose([*texts, *more]))
    _check_same_tune(out, space, runs)

    before_training(recipe, notes)
    show_table(
        space_table(space.dimensions, space.added, "" if config.tune.space else held(recipe))
    )
    if config.sim != recipe.quickest_sim:
        status.info(f"Every trial trains in {config.sim}. sim=fast is many times quicker.")
    batch = max(min(config.workers or available_cores(), config.tune.trials // LEAST_ROUNDS), 2)
    with claim_for(out, "a tune"), resumable(out), one_thread():
        with progress_bar("tuning", progress) as advance, Pool(workers_for([recipe])) as pool:

            def train(jobs: Sequence[SweepJob], advance: Advance) -> None:
                if needs_hydra(draft):
                    launch(composer, draft, out, jobs)
                else:
                    list(pool.start(jobs, advance))

            audit = partial(_audit, composer, texts, runs, out, pool)
            journal = Journal.open(out, space)  # again, now that no one else can write
            search = Search(goal, space, screen, journal, runs, train, audit, batch, advance)
            outcome = search.run()
        result = write_result(search, outcome, notes, partial(_under_preset, composer, texts, out))
        record = _publish(recipe, out, result)
    say_where_wandb_is(out, record, find_runs(out))
    return {**result, "out": str(out)}


def _under_preset(composer: Composer, texts: Sequence[str], out: Path) -> Recipe:
    folders = (*composer.config_dirs, (out / "conf").absolute())
    with_preset = Composer(folders, composer.primary, composer.run, composer.trust)
    return with_preset.compose([*texts, "rewards=tuned"])


def _publish(recipe: Recipe, out: Path, result: dict[str, Any]) -> dict[str, Any]:
    """The result as a W&B run. Returns where it went."""

    def log(tracker: Tracker) -> None:
        tracker.log_media({"trials": trial_rows(result), "report": out / "report.html"})
        tracker.summarise({"status": result["status"], "audit/verdict": result["audit"]["verdict"]})

    config = recipe.to_dict()
    return publish_summary(recipe.config.wandb, out, wandb_group(out), config, result, log)


def _check_same_tune(out: Path, space: Space, runs: Runs) -> None:
    (first,) = runs.ids(Trial(0, {}), "search")
    if (out / first.variant).is_dir() and not first.folder(out).path.is_dir():
        raise ConfigError(f"{out} holds a tune from another seed. Choose another out.")
    check_same_run(first.folder(out), runs.recipe(first, "search"))
    journal = Journal.open(out, space)
    for number in journal.confirmed:  # these alone show the judging simulator
        for job in runs.ids(journal.trials[number], "confirm"):
            check_same_run(job.folder(out), runs.recipe(job, "confirm"))


def _check_goal(goal: Goal, recipe: Recipe, screen: Screen) -> list[str]:
    """Returns warnings."""
    known = known_metrics(recipe, lambda: screen.own.ranking, goal.metrics)
    for name in goal.metrics:
        check_compare(name, "")
        if name == "training_sim_success_rate":
            raise ConfigError(f"tune: a trial has no {name} apart from its success_rate. Use that.")
        if name not in known:
            raise ConfigError(f"tune: '{name}' is not a metric. {suggest(name, known)}")
    rates = [f"{name}_rate" for name in ("success", "timeout", *recipe.rules.failure_rules)]
    for each in goal.requirements:
        name = each.metrics[0]
        is_share = name in rates or name.startswith(recipe.task.shares)
        if is_share and name not in recipe.config.metrics and (each.bound or {}).get("low", 0) > 1:
            raise ConfigError(f"tune.require: `{each.text}` cannot hold. A rate is at most 1.")
    if not any(name.endswith("success_rate") for name in goal.metrics):
        return ["Nothing asks for success, so the search may trade it away. Require success_rate."]
    return []


def _space(recipe: Recipe, goal: Goal, screen: Screen) -> Space:
    given = recipe.config.tune.space
    space = (
        default_space(recipe, goal.metrics, screen) if given is None else Space.of(recipe, given)
    )
    middle = space.point_at([0.5] * len(space.dimensions))
    check_recipe(recipe.with_reward(space.reward_at(middle)))
    return space


def _audit(
    composer: Composer, texts: Sequence[str], runs: Runs, out: Path, pool: Pool, trial: Trial
) -> dict[str, Any]:
    folder = out / f"audit_{trial.number}"
    record, settings = folder / "settings.json", asdict(composer.compose(texts).config.audit)
    is_done = record.is_file() and (folder / "audit.json").is_file()
    if is_done and read_json(record)["audit"] == settings:
        return read_json(folder / "audit.json")
    shutil.rmtree(folder, ignore_errors=True)  # it is unfinished, or has other settings
    more = [*runs.overrides(trial), "audit.mends=false", f"out={literal(folder)}"]
    result = run_audit(composer, [*texts, *more], pool, runs.finished(trial, "search")[0])
    write_json(record, {"audit": settings})
    return result
