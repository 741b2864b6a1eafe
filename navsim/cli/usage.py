"""The end of each command's --help: its keys, as conf/navsim.yaml explains them, and examples."""

import re
from collections.abc import Sequence
from importlib.resources import files

EXIT_STATUS = """Exit status: 0 done; 1 a job failed, the audit found a loophole or could not
reach a verdict, or a requirement is unmet; 2 bad input."""
COMPOSING = """\
task=navigation|pendulum|kart|gym  sim=pybullet|fast  scene=clutter|open|urban|map|barn
rewards=safety                  a preset
rewards.collision_penalty=-500  a weight, by its alias
'+rewards.terms.smooth={type:action_rate,weight:-0.5}'
'+rewards.terms.wide={expr:"relu(0.8-clearance)",weight:-20}'
'task.success=goal_distance < 0.5 and speed < 0.1'
task.noise.lidar=0.05 'task.action_delay=[0,2]'"""

EXPORT_KEYS = (
    "eval.checkpoint=last # or best: the policy that did best in validation",
    "plugins=[] # the file of the run's learner, if that is your own",
)
FIGURE_KEYS = (
    "out=null # null is FOLDER/figures",
    "figures.format=pdf # or svg, png",
    "figures.width=3.5 # inches; or with a unit, as in 8.5cm or 252pt",
    "figures.labels={} # {NAME: LABEL} for variants, terms and metrics; or a list of the variants'",
    "figures.episode=null # the number of the episode whose paths are drawn; null is the first",
    "figures.metrics=[] # the table's metrics, and logged keys such as reward/arrival to draw",
)


def epilog(
    keys: Sequence[str], *examples: str, composes: bool = True, extra_keys: Sequence[str] = ()
) -> str:
    """Return the text that ends a command's --help.

    Args:
        keys: The keys of conf/navsim.yaml that the command reads.
        *examples: Command lines, without the program's name.
        composes: Whether the command takes overrides of the task and the reward.
        extra_keys: Lines that explain the keys which are the command's alone.
    """
    defaults = files("navsim_conf").joinpath("navsim.yaml").read_text("utf-8")
    key_lines = [line for key in keys for line in _lines_of(key, defaults)]
    key_lines += extra_keys
    sections = {
        "Overrides": COMPOSING.splitlines() if composes else [],
        "Keys, with their defaults where the task or the scene sets no other": key_lines,
        "Examples": [f"navsim {example}" for example in examples],
    }
    # click leaves a paragraph that begins with \b as it is.
    paragraphs = [
        "\n  ".join([f"\b\n{title}:", *lines]) for title, lines in sections.items() if lines
    ]
    return "\n\n".join(paragraphs)


def _lines_of(key: str, defaults: str) -> list[str]:
    """Return a top-level key's lines in the defaults' YAML, written as overrides."""
    (block,) = re.findall(rf"^{key}:.*(?:\n  .*)*", defaults, re.MULTILINE)
    head, *nested = block.splitlines()
    lines = [f"{key}.{line.strip()}" for line in nested] if nested else [head]
    return [line.replace(": ", "=", 1) for line in lines]
