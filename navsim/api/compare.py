"""navsim.compare"""

from dataclasses import replace
from os import PathLike
from typing import Any

from navsim.api.options import Output
from navsim.api.sweep import json_or_error, run_evaluations
from navsim.config.overrides import Overrides
from navsim.policies.finding import Policies, entrants_of, name_policies
from navsim.storage.command import Command
from navsim.storage.composing import Folders, RunComposer, composer_for
from navsim.storage.folder import RunFolder
from navsim.sweeps.evaluation_plan import plan_comparison
from navsim.sweeps.grid import sweep_texts
from navsim.sweeps.summary import Summary


def compare(
    policies: Policies,
    overrides: Overrides = (),
    *,
    progress: bool | None = None,
    config_dir: Folders = None,
    config_name: str | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Evaluate runs, sweeps, planners, files and functions on the same episodes.

    Args:
        policies: A list of them, or a dict that names each.
        overrides: Command-line strings, or a dict in which a list holds the values to sweep.
        progress: Whether to show a progress bar. By default, in a terminal or a notebook.
        config_dir: One or more folders with your own config files.
        config_name: The primary config file, in place of navsim's.
        trust: Whether to run the code that someone else's run or file holds.

    Returns:
        The content of summary.json, and its folder as the key "out".

    Raises:
        SweepError: If any job failed. The others are finished first.
    """
    composer = composer_for(config_dir, config_name, trust=trust)
    return json_or_error(run_comparison(composer, policies, overrides, progress))


def run_comparison(
    composer: RunComposer, policies: Policies, overrides: Overrides, progress: bool | None = None
) -> Output[Summary]:
    """Run `compare`, and return its typed summary."""
    named = name_policies(policies)
    entrants, lacking = entrants_of(named, composer.trust)
    runs = [policy for _, policy in entrants if isinstance(policy, RunFolder)]
    first_run = runs[0] if runs else None
    texts = sweep_texts(replace(composer, run=first_run), overrides)
    plan = plan_comparison(composer, entrants, texts, lacking)
    words = [str(policy) for policy in named.values() if isinstance(policy, str | PathLike)]
    return run_evaluations(plan, Command.of(["compare", *words], composer, texts), progress)
