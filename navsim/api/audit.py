"""navsim.audit"""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from navsim.agents.training import one_thread
from navsim.api.messages import resumable, show_reward
from navsim.api.options import Folder, Folders, composer_for
from navsim.audits.attack import Attacker
from navsim.audits.audit import Audit
from navsim.audits.budget import estimate, within_budget
from navsim.audits.findings import rival_findings
from navsim.audits.folder import (
    TRAININGS,
    Policies,
    check_same_audit,
    record_subject,
    recorded_steps,
)
from navsim.audits.proposals import weight_overrides
from navsim.audits.reference import NAMED
from navsim.audits.runner import TrialRunner
from navsim.audits.search import behaviour_of
from navsim.audits.warnings import cautions
from navsim.common.errors import ConfigError
from navsim.common.files import file_hash, read_json, write_json
from navsim.common.log import Advance, hearing, log, progress_bar, status
from navsim.config.composer import Composer
from navsim.config.overrides import Overrides, as_texts
from navsim.config.run_config import Recipe
from navsim.reports.audit import write_audit_page
from navsim.runs.checkpoint import Checkpoint
from navsim.runs.checks import check_recipe, check_training
from navsim.runs.compatibility import changed_meanings, check_readable
from navsim.runs.folder import RunFolder
from navsim.runs.memory import workers_for
from navsim.runs.out import choose_out, claim_for
from navsim.runs.warnings import warn_of
from navsim.workers.pool import Pool


def audit(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
    on_verdict: Callable[[dict[str, Any]], object] = lambda result: None,
) -> dict[str, Any]:
    """Look for loopholes. Returns audit.json, with `out`; a loophole is a verdict, not an error.

    `on_verdict` is given the same before the mends are worked out.
    """
    composer, texts = composer_for(config_dir, config_name, from_run, trust), as_texts(overrides)
    with Pool(workers_for([composer.compose(texts)])) as pool:
        return run_audit(composer, texts, pool, composer.run, Listener(progress, on_verdict))


class Listener(NamedTuple):
    progress: bool | None
    on_verdict: Callable[[dict[str, Any]], object]


def run_audit(
    composer: Composer,
    texts: Sequence[str],
    pool: Pool,
    run: RunFolder | None,
    listener: Listener | None = None,
) -> dict[str, Any]:
    """The policy of `run` joins the behaviours. With no listener, it shows no progress."""
    recipe = composer.compose(texts)
    settings, sim = recipe.config.audit, recipe.audit_sim
    check_recipe(recipe, sim)
    notes = recipe.task.preflight_warnings([sim])
    out, runner = choose_out(recipe.config.out, "audit"), TrialRunner(recipe, not settings.search)
    with hearing() as said:
        policies = _add_policies(runner, recipe, run)
    check_same_audit(out, recipe, policies)
    if settings.search:
        # It trains in the audit's simulator, on the budget that suits that.
        more = [f"sim={sim}", f"eval.sim={sim}", "eval.video=false", "eval.gui=false"]
        check_training(training := composer.compose([*texts, *more]), may_be_empty=True)
    warnings = [*said, *notes]

    def bar(label: str) -> AbstractContextManager[Advance]:
        return progress_bar(label, listener.progress) if listener else nullcontext(lambda *_: None)

    with claim_for(out, "an audit"), resumable(out) if listener else nullcontext(), one_thread():
        check_same_audit(out, recipe, policies)  # again, now that no one else can write
        if listener:
            show_reward(recipe)
        for note in notes:
            log.warning(note)
        if settings.search:
            training = _start_search(out, recipe, policies, training)
            attacker = Attacker(training, runner, pool, (out / TRAININGS).absolute())
            with bar("searching") as advance:
                ranking, forecast = attacker.attack(advance)
        else:
            record_subject(out, recipe, policies, None)
            ranking, forecast = runner.ranking(recipe.reward), None
        unreported = recipe.task.unreported_success(recipe.rules.success_inputs)
        if unreported and not ranking.yardstick:
            shutil.rmtree(out / TRAININGS, ignore_errors=True)  # `out` is free for the fix
            raise ConfigError(unreported)
        findings = rival_findings(ranking) + cautions(recipe, ranking)
        found = Audit(recipe, ranking, findings, forecast)
        tries_mends = (
            settings.search and settings.mends and ranking.verdict in ("loophole", "fragile")
        )
        result = _save(found, out, warnings, is_partial=tries_mends)
        if listener:
            listener.on_verdict(result)
        if tries_mends:
            result = _save(found.with_mends(attacker, partial(bar, "trying mends")), out, warnings)
        shutil.rmtree(out / TRAININGS, ignore_errors=True)
    return result


def _start_search(out: Path, recipe: Recipe, policies: Policies, training: Recipe) -> Recipe:
    """Returns `training` within its budget, which a resumed audit keeps whatever today's speed."""
    full_steps, training = training.config.steps, within_budget(training)
    if finished := list((out / TRAININGS).glob("*.pt")):
        status.info(f"Resuming: {len(finished)} of its trainings are already done.")
        training = training.replace(steps=recorded_steps(out))
    record_subject(out, recipe, policies, training.config.steps)
    if duration := estimate(training, full_steps):
        log.info(duration)
    return training


def _add_policies(runner: TrialRunner, recipe: Recipe, source: RunFolder | None) -> Policies:
    """Those of --from and of audit.solve."""
    policies, solve = {}, recipe.config.audit.solve
    runs = {"run": source} if source and source.checkpoint.is_file() else {}
    for name, run in (runs | ({NAMED: RunFolder(Path(solve))} if solve else {})).items():
        try:
            check_readable(recipe, trained := Checkpoint.load(run.checkpoint))
        except ConfigError as error:
            if name == NAMED:
                raise ConfigError(f"audit.solve: {error}") from None
            log.warning(f"The run's policy is left out. {error}")
            continue
        warn_of(run)
        for note in changed_meanings(recipe, run, trained):
            log.warning(note)
        behaviour = behaviour_of(trained.policy(), list(trained.observed))
        runner.add(name, behaviour, "named" if name == NAMED else "run")
        policies[name] = file_hash(run.checkpoint)
    return policies


def _save(found: Audit, out: Path, warnings: list[str], is_partial: bool = False) -> dict[str, Any]:
    overrides = {term: weight_overrides(found.recipe, term) for term in found.ranking.weights}
    write_json(out / "audit.json", found.to_dict() | {"warnings": warnings, "partial": is_partial})
    result = read_json(out / "audit.json")
    write_audit_page(out, result, found.replays(), overrides, found.recipe.config.zero)
    return {**result, "out": str(out)}
