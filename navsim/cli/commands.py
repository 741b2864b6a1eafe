"""The commands' arguments. Each calls its function in navsim.api, and prints the result."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import navsim
from navsim import api, reports
from navsim.cli.hydra_flags import (
    HydraCommand,
    checked_composer,
    complete,
    config_dir_option,
    config_name_option,
    from_option,
    trust_option,
)
from navsim.cli.usage import EXIT_STATUS, EXPORT_KEYS, FIGURE_KEYS, epilog
from navsim.common.errors import ConfigError
from navsim.storage.composing import composer_for

if TYPE_CHECKING:
    from navsim.api.options import Output
    from navsim.reports.unfinished import Unfinished
    from navsim.storage.result import RunResult
    from navsim.sweeps.summary import Summary
    from navsim.tuning.result import TuneResult

OVERRIDES = click.argument("overrides", nargs=-1)
FOLDER = click.argument("arguments", nargs=-1, metavar="FOLDER [OVERRIDES]...")
TRAINING_KEYS = (
    "seed",
    "steps",
    "num_envs",
    "gamma",
    "device",
    "workers",
    "plugins",
    "zero",
    "out",
    "init",
    "metrics",
    "curriculum",
    "require",
    "require_steps",
)
SWEEP_KEYS = ("seeds", "baseline", "compare")


@click.group(
    epilog=EXIT_STATUS,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 100},
)
@click.version_option(package_name="navsim-lab", message="navsim %(version)s")
@click.option(
    "-sc",
    "--shell-completion",
    metavar="install=SHELL",
    help="Print the code that completes overrides in bash, zsh or fish.",
)
@click.pass_context
def program(context: click.Context, shell_completion: str | None) -> int:
    """Design, audit and ablate the rewards of navigating robots."""
    if shell_completion:
        complete(shell_completion, sorted(program.commands))
    return 0


@program.command(
    cls=HydraCommand,
    epilog=epilog(
        [*TRAINING_KEYS, *SWEEP_KEYS, "eval", "wandb"],
        "train rewards.collision_penalty=-500",
        "train -m sim=fast rewards.collision_penalty=-100,-500 seeds=3",
    ),
)
@click.option("-m", "--multirun", is_flag=True, help="Sweep over values such as seed=0,1,2.")
@OVERRIDES
def train(overrides: tuple[str, ...], multirun: bool, **sources: Any) -> int:
    """Train, evaluate and report; with -m, a sweep."""
    composer, draft = checked_composer(overrides, sources)
    if draft.is_sweep or multirun:
        return _show(api.sweep.run_sweep(composer, overrides, ablate=False))
    return _show(api.train.run_training(composer, overrides))


@program.command(
    cls=HydraCommand,
    epilog=epilog(["ablate", *SWEEP_KEYS, *TRAINING_KEYS], "ablate sim=fast seeds=3"),
)
@click.option("-m", "--multirun", is_flag=True, hidden=True, expose_value=False)
@OVERRIDES
def ablate(overrides: tuple[str, ...], **sources: Any) -> int:
    """Train the full reward, and each term zeroed in turn."""
    composer, _ = checked_composer(overrides, sources)
    return _show(api.sweep.run_sweep(composer, overrides, ablate=True))


@program.command(
    cls=HydraCommand,
    epilog=epilog(["audit", "gamma", "plugins", "zero", "out"], "audit rewards=precision"),
)
@OVERRIDES
def audit(overrides: tuple[str, ...], **sources: Any) -> int:
    """Look for loopholes in the reward, before training."""
    composer, _ = checked_composer(overrides, sources)
    listener = api.audit.Listener(
        progress=None, on_verdict=lambda so_far: reports.printout.show_findings(so_far.result)
    )
    output = api.audit.run_audit(composer, overrides, listener)
    return reports.printout.show_audit(output.result, output.out)


@program.command(
    cls=HydraCommand,
    epilog=epilog(
        ["tune", "seed", "workers", "metrics", "out"],
        "tune sim=fast 'tune.require=success_rate >= 0.95' tune.minimize=time_to_goal",
    ),
)
@OVERRIDES
def tune(overrides: tuple[str, ...], **sources: Any) -> int:
    """Search for weights that meet your requirements."""
    composer, _ = checked_composer(overrides, sources)
    output = api.tune.run_tune(composer, overrides)
    _show(output)
    return 0 if output.result.status == "met" else 1


@program.command(
    "eval",
    epilog=epilog(
        ["eval", "metrics", "baseline", "compare", "workers", "out"],
        "eval run scene=open",
        "eval -m run task.noise.lidar=0,0.1,0.3",
    ),
)
@click.option("-m", "--multirun", is_flag=True, expose_value=False, help="Optional, for a sweep.")
@config_dir_option
@trust_option
@FOLDER
def evaluate(arguments: tuple[str, ...], **sources: Any) -> int:
    """Evaluate a run or a sweep again; with key=a,b,c under each value."""
    composer = composer_for(**sources)
    folder, overrides = _folder_and_overrides(arguments)
    return _show(api.evaluate.run_evaluation(composer, folder, overrides))


@program.command(
    epilog=epilog(
        ["policies", "eval", "metrics", "baseline", "compare", "workers", "out"],
        "compare run dwa mppi pure_pursuit orca",
        "compare sweep model.zip policy.onnx mine.py:act scene=urban",
    ),
)
@click.option("-m", "--multirun", is_flag=True, expose_value=False, help="Optional, for a sweep.")
@config_dir_option
@config_name_option
@trust_option
@click.argument("arguments", nargs=-1, metavar="POLICY... [OVERRIDES]...")
def compare(arguments: tuple[str, ...], **sources: Any) -> int:
    """Evaluate runs, planners and outside policies on the same episodes."""
    policies, overrides = _paths_and_overrides(arguments)
    return _show(api.compare.run_comparison(composer_for(**sources), policies, overrides))


@program.command(
    epilog=epilog(["baseline", "compare", "out"], "report sweep compare=spl", composes=False)
)
@FOLDER
def report(arguments: tuple[str, ...]) -> int:
    """Build the summary and the page from saved runs."""
    folder, overrides = _folder_and_overrides(arguments)
    return _show(api.report.run_report(folder, overrides))


@program.command("runs", epilog=epilog([], "runs outputs", composes=False))
@click.argument("folder", default=".")
def list_runs(folder: str) -> int:
    """List the runs, sweeps, audits and tunes in a folder and below it."""
    return reports.printout.show_work(navsim.list_runs(folder))


@program.command(
    epilog=epilog(
        [],
        "figures sweep figures.format=svg figures.width=8.5cm",
        "figures sweep 'figures.labels={full:Ours}' 'figures.metrics=[success_rate,spl]'",
        composes=False,
        extra_keys=FIGURE_KEYS,
    )
)
@FOLDER
def figures(arguments: tuple[str, ...]) -> int:
    """Write figures and a table for a paper."""
    folder, overrides = _folder_and_overrides(arguments)
    return reports.printout.show_figures(navsim.figures(folder, overrides))


@program.command(
    epilog=epilog(
        ["out"],
        "export run out=deploy",
        "export --reward mjlab rewards=safety out=for_mjlab",
        composes=False,
        extra_keys=EXPORT_KEYS,
    )
)
@click.option(
    "--reward",
    metavar="torch|isaaclab|mjlab",
    help="Write the reward for that simulator, in place of a policy. It takes any override.",
)
@config_dir_option
@config_name_option
@from_option
@trust_option
@FOLDER
def export(arguments: tuple[str, ...], reward: str | None, **sources: Any) -> int:
    """Write a run's policy, or a reward, for use without navsim."""
    if not reward:
        if any(sources.values()):
            raise ConfigError("Those options are for --reward. For a policy: navsim export RUN")
        folder, overrides = _folder_and_overrides(arguments)
        return reports.printout.show_export(navsim.export(folder, overrides))
    runs, overrides = _paths_and_overrides(arguments)
    from_run = sources.pop("from_run")
    if from_run:
        runs.append(from_run)
    if len(runs) > 1:
        raise ConfigError(f"A reward comes from one run, and not from {', '.join(runs)}. Keep one.")
    run = runs[0] if runs else None
    written = navsim.export_reward(reward, overrides, from_run=run, **sources)
    return reports.printout.show_reward_export(written)


@program.command(
    "import",
    epilog=epilog([], "import params/env.yaml out=conf", composes=False, extra_keys=["out=conf"]),
)
@click.argument("file", metavar="ENV.YAML")
@OVERRIDES
def import_config(file: str, overrides: tuple[str, ...]) -> int:
    """Turn an Isaac Lab or mjlab run's env.yaml into an experiment."""
    return reports.printout.show_import(navsim.import_config(file, overrides))


@program.command(
    epilog=epilog(
        ["score", "metrics", "plugins", "out"],
        "score my_bag robot=turtlebot3 'score.goal=[2,1]'",
        "score drive.csv --from run",
    )
)
@config_dir_option
@config_name_option
@from_option
@trust_option
@click.argument("arguments", nargs=-1, metavar="RECORDING [OVERRIDES]...")
def score(arguments: tuple[str, ...], **sources: Any) -> int:
    """Score a real robot's ROS bag or CSV file under the reward."""
    paths, overrides = _paths_and_overrides(arguments)
    if len(paths) != 1:
        raise ConfigError(f"Name one recording, a ROS bag or a CSV file, and not {len(paths)}.")
    output = api.score.run_score(composer_for(**sources), paths[0], overrides)
    return reports.printout.show_score(output.result, output.out)


@program.command(cls=HydraCommand, epilog=epilog(["wandb"], "workspace rewards=safety"))
@OVERRIDES
def workspace(overrides: tuple[str, ...], **sources: Any) -> int:
    """Save a W&B view with a chart for every term."""
    return reports.printout.show_workspace(navsim.workspace(overrides, **sources))


@program.command(cls=HydraCommand, epilog=epilog(["plugins"], "terms task=pendulum"))
@OVERRIDES
def terms(overrides: tuple[str, ...], **sources: Any) -> int:
    """List the term types, and the task's quantities."""
    return reports.printout.show_terms(navsim.terms(overrides, **sources))


def _show(output: "Output[RunResult | Summary | TuneResult | Unfinished]") -> int:
    """Print a command's result, and return the exit status."""
    return reports.printout.show_result(output.result, output.out)


def _folder_and_overrides(arguments: tuple[str, ...]) -> tuple[str, list[str]]:
    """Separate the folder from the overrides. It may stand anywhere, and have an = in its name."""
    for word in arguments:
        if "=" not in word or Path(word).is_dir():
            return word, [other for other in arguments if other is not word]
    raise ConfigError("No folder was given, or it does not exist. Name a run or a sweep.")


def _paths_and_overrides(arguments: tuple[str, ...]) -> tuple[list[str], list[str]]:
    overrides = [word for word in arguments if _is_override(word)]
    paths = [word for word in arguments if word not in overrides]
    return paths, overrides


def _is_override(word: str) -> bool:
    """Return whether a word sets or deletes a key, and is not a path with an = in its name."""
    if not re.match(r"[+~]*[\w./@]+=|~[\w.]+$", word):
        return False
    path = re.sub(r":\w+$", "", word)  # as in mine.py:act
    return not os.path.lexists(path)
