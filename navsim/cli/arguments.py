"""The commands and their options."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from navsim.errors import ConfigError, suggest


@dataclass(frozen=True)
class Command:
    takes: str
    does: str
    options: tuple[str, ...] = ()
    needs_folder: bool = False


CONFIG_DIR = ("--config-dir", "-cd")
COMPOSING = (*CONFIG_DIR, "--from", "--cfg")
SWEEPING = (*COMPOSING, "-m", "--multirun")

# Each command is a module of this package, imported only when it is chosen.
COMMANDS = {
    "train": Command(
        "[-m] [--from RUN] [overrides]", "train, evaluate and report; with -m, a sweep", SWEEPING
    ),
    "ablate": Command(
        "[--from RUN] [overrides]", "train the full reward, and each term zeroed in turn", SWEEPING
    ),
    "audit": Command(
        "[--from RUN] [overrides]", "look for loopholes in the reward, without training", COMPOSING
    ),
    "eval": Command(
        "RUN_OR_SWEEP [overrides]",
        "evaluate again, perhaps on another scene or reward",
        CONFIG_DIR,
        needs_folder=True,
    ),
    "report": Command(
        "DIR [baseline=|compare=|out=]",
        "build the summary and the page from saved runs",
        CONFIG_DIR,
        needs_folder=True,
    ),
    "export": Command(
        "RUN [out=DIR]", "write the policy for use without navsim", CONFIG_DIR, needs_folder=True
    ),
    "terms": Command("[task=...]", "list the term types, and the task's quantities", CONFIG_DIR),
}
EXPLANATION = """
overrides:
  task=navigation|pendulum|kart  sim=pybullet|fast  scene=clutter|open|urban|map|barn
  rewards=safety                 a preset
  rewards.collision_penalty=-500 a weight, by its short name
  zero=[velocity]                ablate terms
  '+rewards.terms.smooth={type:action_rate,weight:-0.5}'
  seed=0  seeds=5  steps=1e6  out=DIR  plugins=[my_terms.py]  wandb.mode=offline

options:
  -m, --multirun     sweep over values such as seed=0,1,2
  --from RUN         start from that run's config and plugin code
  --config-dir DIR   also look for presets, scenes, robots and experiments in DIR
  --cfg              print the config, and do nothing else
  --version

exit status:
  0 done; 1 a job failed, or the audit found a loophole or could not judge; 2 bad input"""


@dataclass
class Arguments:
    command: str
    folder: Path = field(default_factory=Path)  # for the commands that take one
    overrides: list[str] = field(default_factory=list)
    multirun: bool = False
    show_config: bool = False
    from_run: Path | None = None
    config_dirs: list[Path] = field(default_factory=list)

    def only(self, *keys: str) -> dict[str, str]:
        """The overrides of a command that composes no config."""
        pairs = dict(text.partition("=")[::2] for text in self.overrides)
        for key in pairs.keys() - set(keys):
            raise ConfigError(f"{self.command} has no use for '{key}'. {suggest(key, keys)}")
        return pairs


def usage() -> str:
    lines = [f"  navsim {name} {c.takes}\n      {c.does}" for name, c in COMMANDS.items()]
    return "\n".join(
        ["Design, audit and ablate the rewards of navigating robots.\n", *lines, EXPLANATION]
    )


def parse_arguments(words: Sequence[str]) -> Arguments:
    command, rest = words[0], iter(words[1:])
    if command not in COMMANDS:
        raise ConfigError(f"Unknown command '{command}'. {suggest(command, COMMANDS)}")
    arguments, options = Arguments(command), COMMANDS[command].options
    for word in rest:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            arguments.overrides.append(word)
        elif option not in options:
            raise ConfigError(f"{command} has no option '{option}'. {suggest(option, options)}")
        elif option in ("-m", "--multirun"):
            arguments.multirun = True
        elif option == "--cfg":
            arguments.show_config = True
        elif not (value := value or next(rest, "")):
            raise ConfigError(f"{option} needs a folder after it.")
        elif option == "--from":
            arguments.from_run = Path(value).expanduser()
        else:
            arguments.config_dirs.append(Path(value).expanduser())
    if COMMANDS[command].needs_folder:
        folders = [word for word in arguments.overrides if "=" not in word or Path(word).is_dir()]
        if not folders or not Path(folders[0]).is_dir():
            found = f"{folders[0]} is not a folder" if folders else "No folder was given"
            raise ConfigError(f"{found}. Write: navsim {command} {COMMANDS[command].takes}")
        arguments.folder = Path(folders[0])
        arguments.overrides.remove(folders[0])
    return arguments
