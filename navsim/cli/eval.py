"""navsim eval"""

import hashlib
from dataclasses import replace
from pathlib import Path

from navsim.cli.main import Arguments
from navsim.cli.sweep import present, run_jobs
from navsim.cli.terminal import say, show
from navsim.errors import ConfigError
from navsim.records.folder import RunFolder
from navsim.report.pages import write_run_page
from navsim.report.tables import run_answer, run_tables
from navsim.runs.evaluate import Reevaluation
from navsim.storage import claim
from navsim.sweeps.jobs import Job, Sweep, find_variant
from navsim.sweeps.ledger import Ledger
from navsim.sweeps.rescoring import scoring_of
from navsim.sweeps.summary import check_compare


def run(arguments: Arguments) -> int:
    is_run = RunFolder(arguments.folder).is_started
    return _evaluate_run(arguments) if is_run else _evaluate_sweep(arguments)


def _evaluate_run(arguments: Arguments) -> int:
    again = Reevaluation.plan(
        RunFolder(arguments.folder), arguments.overrides, arguments.config_dirs
    )
    folder = RunFolder(_out(again, arguments.folder, again.default_name))
    result = again.write(folder)
    page = write_run_page(folder)
    show(run_tables(result))
    say("", *run_answer(result), style="bold")
    say(f"Files:  {folder.path}", f"Report: {page}")
    if again.recipe.config.eval.video:
        say(f"Video:  {folder.path / 'video.gif'}")
    return 0


def _evaluate_sweep(arguments: Arguments) -> int:
    source = Ledger.read(arguments.folder)
    variants = {name: runs for name, runs in source.variants().items() if runs}
    if not variants:
        raise ConfigError(f"{arguments.folder} holds no finished run. Check the path.")
    plans = {
        name: Reevaluation.plan(runs[0], arguments.overrides, arguments.config_dirs)
        for name, runs in variants.items()
    }
    first = next(iter(plans.values()))
    config, typed = first.recipe.config, first.recipe.typed
    baseline = find_variant(config.baseline or source.baseline, list(variants))
    compare = typed.get("compare", source.compare)
    check_compare(compare)
    jobs = [
        Job(variant, run.config()["seed"], [], str(run.path.absolute()))
        for variant, runs in variants.items()
        for run in runs
    ]
    everything = repr([jobs, [plan.default_name for plan in plans.values()]])
    out = _out(first, arguments.folder, hashlib.sha256(everything.encode()).hexdigest()[:8])
    if any(out.glob("[!.]*")) and Ledger.read(out).jobs != jobs:
        raise ConfigError(f"{out} is in use, and not by this evaluation. Choose another out.")
    for job in jobs:
        if job.run == str(plans[job.variant].run.path.absolute()):
            plans[job.variant].check(job.folder(out))
    scoring = scoring_of(plans[baseline].recipe.config.to_dict())
    sweep = Sweep(out, arguments.overrides, tuple(arguments.config_dirs), baseline=scoring)
    ledger = replace(source, folder=out, jobs=jobs, baseline=baseline, compare=compare)
    with claim(out):
        ledger.write()
        run_jobs(sweep, jobs, typed.get("workers"), "evaluating")
        return present(ledger.summarise(), out)


def _out(again: Reevaluation, folder: Path, name: str) -> Path:
    return again.recipe.out("eval") if again.recipe.config.out else folder / "evals" / name
