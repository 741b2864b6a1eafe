"""What train, ablate and audit say before and after their work."""

from pathlib import Path

import yaml

from navsim.cli.terminal import say, show, warn
from navsim.config.recipe import Recipe
from navsim.errors import ConfigError, RewardError
from navsim.report.tables import Table, number


def show_config(recipe: Recipe) -> int:
    print(yaml.safe_dump(recipe.config.to_dict(), sort_keys=False, allow_unicode=True), end="")
    return 0


def show_reward(recipe: Recipe) -> None:
    terms, rows = recipe.manager().terms, []
    for name, entry in recipe.table.terms.items():
        weight = number(entry.weight) + (
            f" to {number(entry.schedule.to)}" if entry.schedule else ""
        )
        parameters = ", ".join(f"{key}={value}" for key, value in entry.parameters.items())
        rows.append([name, entry.type, terms[name].kind, weight, parameters])
    columns = ["term", "type", "kind", "weight", "parameters"]
    show([Table(f"Reward for {recipe.config.task['name']}", columns, rows, words=(0, 1, 2, 4))])
    say("")


def warn_of_loopholes(recipe: Recipe, label: str = "") -> None:
    """The quick audit, in a line. It never stops a run."""
    from navsim.audit.auditor import quick_audit

    if not recipe.config.audit.enabled:
        return
    try:
        findings = [
            f for f in quick_audit(recipe).findings if f.severity in ("loophole", "fragile")
        ]
    except (ConfigError, RewardError) as error:
        warn(f"The audit was skipped. {error}")
        return
    for finding in findings[:1]:
        state = "has a loophole" if finding.severity == "loophole" else "is fragile"
        warn(f"{label or 'The reward'} {state}. {finding.message} `navsim audit` offers mends.")


def say_where_wandb_is(modes: set[str], url: str | None, folder: Path, pattern: str = "") -> None:
    from navsim.runs.tracking import sync_command

    if url:
        say(f"W&B:    {url}")
    if modes & {"offline", "interrupted"}:
        say(f"W&B:    not uploaded. To upload: {sync_command(folder, pattern)}")
