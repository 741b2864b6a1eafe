"""Whether a trained policy fits a config: what it reads, what it commands, and its network."""

from dataclasses import replace

from navsim.common.errors import ConfigError
from navsim.config.run_config import RunConfig
from navsim.config.task import read_saved_task
from navsim.env.history import history_length, newest
from navsim.env.settings import Rules
from navsim.env.task import Task
from navsim.env.types import Actions
from navsim.runs.build import task_env
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import RunFolder
from navsim.storage.held_out import leaked_test_files
from navsim.storage.migrations import state_for_init
from navsim.storage.trust import code_named_by, is_own
from navsim.storage.warnings import run_warnings


def check_readable(cfg: RunConfig, checkpoint: Checkpoint) -> None:
    """Do `check_fit` for a policy that reads its own inputs, and not task.observations."""
    task = replace(cfg.task, observations=tuple(newest(checkpoint.observed)))
    rules = replace(cfg.rules, history=history_length(checkpoint.observed))
    check_fit(replace(cfg, task=task, rules=rules), checkpoint)


def check_fit(cfg: RunConfig, checkpoint: Checkpoint) -> None:
    """Refuse a config whose observations or actions are not those that the policy trained with."""
    length = history_length(checkpoint.observed)
    if length != cfg.rules.history:
        raise ConfigError(f"The policy was trained with task.history={length}. Keep that.")
    with task_env(cfg) as env:
        now = {name: quantity.shape for name, quantity in env.sensed.items()}
    then = {name: quantity.shape for name, quantity in newest(checkpoint.observed).items()}
    if list(now.items()) != list(then.items()):
        raise ConfigError(
            f"The policy was trained to see {then}, and would now see {now}. "
            "Keep the run's robot and task.observations."
        )
    parts = checkpoint.actions.names
    if parts != env.actions.names:
        raise ConfigError(f"The policy commands {', '.join(parts)}. Keep the run's task and robot.")


def check_init(cfg: RunConfig, run: RunFolder) -> list[str]:
    """Refuse a run that training cannot start from. Return warnings."""
    checkpoint = Checkpoint.load(run.checkpoint)
    learner = checkpoint.learner_name
    if learner != cfg.learner_name:
        raise ConfigError(f"init: that run learnt by {learner}. Add learner={learner}.")
    try:
        cfg.learner.check_warm_start(checkpoint.policy_state)
        check_fit(cfg, checkpoint)
        state_for_init(vars(checkpoint))
    except ConfigError as error:
        raise ConfigError(f"init: {error}") from None
    notes = [*run_warnings(run), *leaked_test_files(cfg, run)]
    return [f"init: {note}" for note in notes] + changed_meanings(cfg, run, checkpoint)


def changed_meanings(cfg: RunConfig, run: RunFolder, checkpoint: Checkpoint) -> list[str]:
    """Return a warning for each input or output that keeps its shape and changes its meaning."""
    if not is_own(run) and code_named_by(run):
        return []
    try:
        # Described by today's code, or a reworded description would count as a change.
        task, rules, _ = read_saved_task(run.config())
    except ConfigError:  # its task's plugin is not loaded
        return []
    then = _inputs(task, rules) | {"output": _output(checkpoint.actions, checkpoint.dt)}
    now = _inputs(cfg.task, cfg.rules)
    now["output"] = _output(cfg.task.actions(), cfg.task.dt)
    parts = ["output", *(f"input {name}" for name in checkpoint.observed)]
    return [
        f'The policy\'s {part} changed meaning. In training: "{then[part]}". Now: "{now[part]}".'
        for part in parts
        if part in then and part in now and then[part] != now[part]
    ]


def _inputs(task: Task | None, rules: Rules) -> dict[str, str]:
    """Describe each quantity that a policy could observe, under the key "input NAME"."""
    meanings = {name: quantity.doc for name, quantity in task.quantities().items()} if task else {}
    meanings |= {name: rule.source.text for name, rule in rules.quantity_rules.items()}
    return {f"input {name}": meaning for name, meaning in meanings.items()}


def _output(actions: Actions, dt: float) -> str:
    """Describe the range of each command, and the control step."""
    parts = zip(actions.names, actions.least, actions.limits, actions.units, strict=False)
    phrases = []
    for name, low, limit, unit in parts:
        start = "up" if low == -limit else f"from {low:g}"
        phrases.append(f"{name} {start} to {limit:g} {unit}")
    return ", ".join([*phrases, f"every {dt:g} s"])
