"""navsim report"""

from dataclasses import replace
from pathlib import Path

from navsim.cli.main import Arguments
from navsim.cli.sweep import present
from navsim.cli.terminal import say, show
from navsim.errors import ConfigError
from navsim.records.folder import RunFolder, find_runs
from navsim.report.pages import write_run_page
from navsim.report.tables import run_answer, run_tables
from navsim.sweeps.ledger import Ledger


def run(arguments: Arguments) -> int:
    settings, folder = arguments.only("baseline", "compare", "out"), arguments.folder
    out = Path(settings.pop("out", folder)).expanduser()
    if out != folder and (RunFolder(out).is_started or (out / "sweep.json").is_file()):
        raise ConfigError(f"{out} holds another run or sweep. Choose another out.")
    if not any(run.is_finished for run in find_runs(folder)):
        raise ConfigError(
            f"{folder} holds no finished run. Check the path, or finish the training."
        )
    if not RunFolder(folder).is_started:
        ledger = Ledger.read(folder)
        baseline, compare = (
            settings.get("baseline", ledger.baseline),
            settings.get("compare", ledger.compare),
        )
        return present(replace(ledger, baseline=baseline, compare=compare).summarise(out), out)
    result = RunFolder(folder).result()
    show(run_tables(result))
    say("", *run_answer(result), style="bold")
    say(f"Report: {write_run_page(RunFolder(folder), out)}")
    return 0
