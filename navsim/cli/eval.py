"""navsim eval"""

from navsim.cli.arguments import Arguments
from navsim.cli.jobs import run_jobs
from navsim.cli.results import present_run, present_sweep
from navsim.cli.terminal import say
from navsim.records.folder import RunFolder
from navsim.runs.evaluate import Reevaluation
from navsim.storage import claim
from navsim.sweeps.evaluate import SweepReevaluation


def run(arguments: Arguments) -> int:
    is_run = RunFolder(arguments.folder).is_started
    return _evaluate_run(arguments) if is_run else _evaluate_sweep(arguments)


def _evaluate_run(arguments: Arguments) -> int:
    source = RunFolder(arguments.folder)
    again = Reevaluation.plan(source, arguments.overrides, arguments.config_dirs)
    config, default = again.recipe.config, source.path / "evals" / again.default_name
    folder = RunFolder(again.recipe.out("eval") if config.out else default)
    again.write(folder)
    present_run(folder)
    if config.eval.video:
        say(f"Video:  {folder.path / 'video.gif'}")
    return 0


def _evaluate_sweep(arguments: Arguments) -> int:
    again = SweepReevaluation.plan(arguments.folder, arguments.overrides, arguments.config_dirs)
    with claim(again.sweep.out):
        again.ledger.write()
        run_jobs(again.sweep, again.ledger.jobs, again.workers, "evaluating")
        return present_sweep(again.ledger.summarise(), again.sweep.out)
