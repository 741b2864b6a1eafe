"""navsim ablate"""

from navsim.cli.arguments import Arguments
from navsim.cli.sweep import train_sweep
from navsim.config.compose import Composer


def run(arguments: Arguments) -> int:
    return train_sweep(Composer(arguments.config_dirs, arguments.from_run), arguments, ablate=True)
