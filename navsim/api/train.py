"""navsim.train"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from navsim.api.messages import (
    before_training,
    loophole_warnings,
    resumable,
    say_where_wandb_is,
    warn_of_loopholes,
)
from navsim.api.options import Output
from navsim.audits.audit import Audit
from navsim.audits.quick import policy_manners, verdict_after_training, with_policy
from navsim.common.errors import ConfigError
from navsim.common.log import progress_bar, status
from navsim.config.overrides import Overrides, as_texts
from navsim.reports.pages.live import live_page
from navsim.reports.pages.run import write_run_page
from navsim.runs.checks import check_training
from navsim.runs.train import Context, Review, train_run
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.command import Command
from navsim.storage.composing import Folder, Folders, RunComposer, composer_for
from navsim.storage.folder import Row, RunFolder
from navsim.storage.identity import check_same_run
from navsim.storage.out import choose_out
from navsim.storage.result import RunResult
from navsim.sweeps.preflight import check_require


def train(
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    from_run: Folder | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Train a policy, evaluate it, and write its report.

    Args:
        overrides: Command-line strings, or a flat or nested dict.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        from_run: A saved run whose config to start from.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of result.json, and its folder as the key "out".
    """
    composer = composer_for(config_dir, config_name, from_run, trust)
    return run_training(composer, as_texts(overrides), progress).to_json()


def run_training(
    composer: RunComposer, texts: Sequence[str], progress: bool | None = None
) -> Output[RunResult]:
    """Run `train`, and return its typed result. A finished run is not trained again."""
    cfg = composer.compose(texts)
    if cfg.settings.seeds:
        raise ConfigError("navsim.train makes one run. For several seeds, use navsim.sweep.")
    run = RunFolder(choose_out(cfg.settings.out, cfg.task_name))
    warnings = check_training(cfg, trains_here=not run.is_finished)
    check_require(cfg)
    check_same_run(run, cfg)
    if run.is_finished:
        status.info(f"{run.path} is finished, so nothing is trained.")
    else:
        before_training(cfg, warnings)
        quick_audit = warn_of_loopholes({"": cfg}).get("")
        if run.checkpoint.is_file():
            status.info(f"Resuming from {run.checkpoint}.")
        with (
            resumable(run.path),
            live_page(run.path) as page,
            progress_bar("training", progress) as advance,
        ):

            def start() -> None:
                Command.of(["train"], composer, texts).save(run.path)
                page.start()

            def watch(row: Row, done: float) -> None:
                advance(done, _note(row, done))
                page.refresh(done)

            context = Context(
                warnings=warnings, review=partial(_review, quick_audit), on_start=start
            )
            train_run(cfg, run, context, watch)
    write_run_page(run)
    result = run.result()
    say_where_wandb_is(run.path, result.wandb or {"mode": "disabled"})
    return Output(result, run.path)


def _review(before: Audit | None, trained: Checkpoint) -> Review:
    """Revise the quick audit from `before` training, now that there is a trained policy."""
    if not before:
        return Review()
    after = with_policy(before.cfg, trained)
    verdict = verdict_after_training(before.ranking.verdict, after)
    standing = after if verdict.withdrawn else before
    warnings = [detail for _, detail in loophole_warnings({"": standing})]
    return Review(verdict, policy_manners(after), warnings)


def _note(row: Row, done: float) -> str:
    """Return the text beside the progress bar."""
    note = f"{row['env_steps']:,} steps"
    if "outcome/success" in row:
        note += f", success {row['outcome/success']:.0%}"
    if done == 1:
        note += "; evaluating"
    return note
