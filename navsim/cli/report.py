"""navsim report"""

from dataclasses import replace

from navsim.cli.arguments import Arguments
from navsim.cli.results import present_run, present_sweep
from navsim.errors import ConfigError
from navsim.records.folder import RunFolder, destination, find_runs
from navsim.sweeps.ledger import Ledger


def run(arguments: Arguments) -> int:
    settings, folder = arguments.only("baseline", "compare", "out"), arguments.folder
    out = destination(folder, settings.get("out"))
    if (folder / "audit.json").is_file():
        raise ConfigError(f"{folder} is an audit. Open its report.html, or audit again.")
    if not any(run.is_finished for run in find_runs(folder)):
        raise ConfigError(
            f"{folder} holds no finished run. Check the path, or finish the training."
        )
    if RunFolder(folder).is_started:
        present_run(RunFolder(folder), out)
        return 0
    saved = Ledger.read(folder)
    baseline = settings.get("baseline", saved.baseline)
    ledger = replace(saved, baseline=baseline, compare=settings.get("compare", saved.compare))
    return present_sweep(ledger.summarise(out), out)
