"""navsim export"""

from navsim.cli.arguments import Arguments
from navsim.cli.terminal import say
from navsim.records.folder import destination
from navsim.runs.export import export_policy


def run(arguments: Arguments) -> int:
    out = destination(arguments.folder, arguments.only("out").get("out"))
    policy, description = export_policy(arguments.folder, out)
    say(f"Policy:             {policy}", f"Inputs and outputs: {description}")
    say(f"To run it:          torch.export.load({str(policy)!r}).module()(readings)")
    return 0
