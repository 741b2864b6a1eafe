"""Trains a sweep, for `ablate` and `train -m`."""

from dataclasses import replace

from navsim.cli.arguments import Arguments
from navsim.cli.briefing import say_where_wandb_is, show_config, show_reward, warn_of_loopholes
from navsim.cli.jobs import run_jobs
from navsim.cli.results import present_sweep
from navsim.cli.terminal import resumable, say, warn
from navsim.config.compose import Composer
from navsim.runs.tracking import Tracker
from navsim.storage import claim
from navsim.sweeps.jobs import Job, Sweep
from navsim.sweeps.launchers import check_launch, launch
from navsim.sweeps.ledger import Ledger
from navsim.sweeps.plan import Plan
from navsim.sweeps.rescoring import return_under
from navsim.sweeps.summary import summary_rows


def train_sweep(composer: Composer, arguments: Arguments, ablate: bool) -> int:
    plan = Plan.of(composer, arguments.overrides, ablate)
    if arguments.show_config:
        return show_config(plan.recipe)
    from navsim.sweeps.trial import try_sweep  # torch, which composing does without

    notes = try_sweep(plan)
    if plan.hydra:
        check_launch(plan)
    plan = replace(plan, sweep=plan.pinned())
    sweep, config = plan.sweep, plan.recipe.config
    missing = [job for job in plan.jobs if not _is_done(sweep, job)]
    show_reward(plan.recipe)
    for note in notes:
        warn(note)
    warn_of_loopholes(plan.recipe, f"The reward of {plan.baseline}" if plan.baseline else "")
    ledger = Ledger(sweep.out, plan.jobs, plan.baseline or config.baseline, config.compare)
    with claim(sweep.out), resumable(sweep.out):
        ledger.write()
        if len(missing) < len(plan.jobs):
            say(f"{len(plan.jobs) - len(missing)} of {len(plan.jobs)} jobs are already done.")
        if plan.hydra and (missing or not plan.jobs):
            launch(plan, missing)
        else:
            run_jobs(sweep, missing, config.workers, "training")
        summary = ledger.summarise()
        records = [run.result()["wandb"] for runs in ledger.variants().values() for run in runs]
        if missing or not (sweep.out / "wandb").exists():
            names = {"name": "summary", "group": sweep.group, "job_type": "summary"}
            with Tracker(config.wandb, sweep.out, **names) as tracker:
                tracker.log_table("summary", summary_rows(summary))
            records.append(tracker.record)
    status = present_sweep(summary, sweep.out)
    urls = [record["url"] for record in records if record["url"]]
    url = f"{urls[0].partition('/runs/')[0]}/groups/{sweep.group}" if urls else None
    say_where_wandb_is({record["mode"] for record in records}, url, sweep.out, "*/seed_*/")
    return status


def _is_done(sweep: Sweep, job: Job) -> bool:
    run = job.folder(sweep.out)
    return run.is_finished and return_under(sweep.baseline or {}, run) is not None
