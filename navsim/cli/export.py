"""navsim export"""

from pathlib import Path

from navsim.cli.arguments import Arguments
from navsim.cli.terminal import say
from navsim.runs.export import export_policy


def run(arguments: Arguments) -> int:
    out = Path(arguments.only("out").get("out", arguments.folder)).expanduser()
    policy, description = export_policy(arguments.folder, out)
    say(f"Policy:             {policy}", f"Inputs and outputs: {description}")
    say(f"To run it:          torch.export.load({str(policy)!r}).module()(readings)")
    return 0
