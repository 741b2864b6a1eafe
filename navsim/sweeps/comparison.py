"""Puts runs and outside policies under the same conditions, each with its own inputs."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

from navsim.agents.checked import CheckedPolicy
from navsim.agents.episodes import run_episodes
from navsim.agents.learner import LEARNERS
from navsim.agents.policy import Policy
from navsim.common.errors import ConfigError, suggest
from navsim.common.log import muted
from navsim.common.registry import is_built_in
from navsim.common.settings import field_values
from navsim.common.tree import Tree
from navsim.config.run_config import RunConfig
from navsim.config.task import TASK_PARTS
from navsim.env.derived import DERIVED
from navsim.env.history import history_length, newest
from navsim.env.outcomes import COUNTERS
from navsim.env.types import SEEDS, Setup
from navsim.plugins.loading import load_plugins, locate_error, plugin_of, plugin_roots
from navsim.runs.build import evaluation_env, task_env
from navsim.runs.checks import BATCH, check_config
from navsim.runs.evaluation import PolicyEvaluation, PolicyOrigin
from navsim.runs.memory import check_memory
from navsim.runs.reevaluation import Reevaluation, evaluation_overrides
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.composing import RunComposer
from navsim.storage.folder import RunFolder
from navsim.storage.from_run import saved_plugins
from navsim.storage.identity import Identity
from navsim.sweeps.conditions import OWN_INPUTS


@dataclass(frozen=True)
class Outsider:
    """A policy that navsim did not train: a planner, a file, or a Python object."""

    source: str
    key: str  # of its parameters, under `policies`
    digest: str
    build: Callable[[Mapping[str, Any]], Policy]  # from those parameters


Contender = RunFolder | Outsider


def conditions_of(composer: RunComposer, runs: Sequence[RunFolder], texts: list[str]) -> RunConfig:
    """Return the first run's config or the defaults, with any code that other policies need."""
    if not runs:
        return composer.compose([*evaluation_overrides(texts), "init=null", "curriculum=null"])
    cfg = Reevaluation.of(composer, runs[0], texts).cfg
    for run in runs[1:]:
        if any(cls is None or not is_built_in(cls) for cls in _classes_for(run, cfg).values()):
            needed = [*saved_plugins(run, composer.trust), *cfg.code.plugins]
            by_name = {plugin.name: plugin for plugin in needed}
            code = replace(cfg.code, plugins=tuple(by_name.values()))
            cfg = _changed(replace(cfg, code=code), {})
    return cfg


def _classes_for(run: RunFolder, cfg: RunConfig) -> dict[str, type | None]:
    """Return the learner and the registered quantities of its policy, or None if not loaded."""
    trained = Checkpoint.load(run.checkpoint)
    known = {"step", *COUNTERS, *cfg.task.quantities(), *_own_quantities(run)}
    registered = {name: DERIVED.get(name) for name in newest(trained.observed).keys() - known}
    return {trained.learner_name: LEARNERS.get(trained.learner_name), **registered}


def _check_same_definitions(run: RunFolder, first: RunFolder, cfg: RunConfig) -> None:
    """Refuse a name that two runs define differently, since a policy must not be fed another's."""
    names = [*_redefined_quantities(run, first), *_redefined_classes(run, cfg)]
    if names:
        raise ConfigError(
            f"It defines '{names[0]}' in another way than another run does. Give the two "
            "definitions different names, or evaluate the runs apart with navsim eval."
        )


def _redefined_quantities(run: RunFolder, first: RunFolder) -> list[str]:
    """Return the keys of task.quantities that the run's policy may need, and `first` redefines."""
    definitions = _own_quantities(run)
    if not definitions.keys() & Checkpoint.load(run.checkpoint).observed.keys():
        return []
    # All of them count, since the one that it observes may read the others.
    first_definitions = _own_quantities(first)
    return [name for name, text in definitions.items() if first_definitions.get(name, text) != text]


def _redefined_classes(run: RunFolder, cfg: RunConfig) -> list[str]:
    """Return the classes that the run needs, and whose loaded code differs from its own copy."""
    if not run.code_files():  # it kept no copy to compare with
        return []
    names = []
    for name, cls in _classes_for(run, cfg).items():
        plugin = plugin_of(cls) if cls else None
        if plugin and not plugin.is_current_in(run.plugins):
            names.append(name)
    return names


def evaluations_under(
    conditions: RunConfig, contenders: Sequence[tuple[str, Contender]], typed: Collection[str]
) -> list[PolicyEvaluation]:
    """Return an evaluation for each named policy, or refuse by name one that does not fit.

    `typed` are the keys that the user's overrides set.
    """
    evaluations = []
    trained = []
    runs = [contender for _, contender in contenders if isinstance(contender, RunFolder)]
    for name, contender in contenders:
        try:
            if isinstance(contender, RunFolder):
                sensing = _sensing_as(contender, conditions, typed)
                evaluation = _run_evaluation(sensing, contender, first=runs[0])
                trained.append(evaluation)
            else:
                sensing = _sensing_as(None, conditions, typed) if runs else conditions
                evaluation = _outsider_evaluation(sensing, contender, _disputed_inputs(runs, typed))
        except ConfigError as error:
            raise ConfigError(f"{name}: {error}") from error.__cause__
        evaluations.append(evaluation)
    _check_noise_is_observed(conditions, [evaluation.cfg for evaluation in evaluations])

    env_steps = trained[0].env_steps if trained else conditions.last_step
    unseen = bool(trained) and all(evaluation.unseen for evaluation in trained)
    repeats = any(
        evaluation.repeats or evaluation.cfg.noise.is_random for evaluation in evaluations
    )
    return [
        replace(evaluation, env_steps=env_steps, unseen=unseen, repeats=repeats)
        for evaluation in evaluations
    ]


def _check_noise_is_observed(conditions: RunConfig, configs: Sequence[RunConfig]) -> None:
    """Refuse noise that the user put on a quantity which no policy observes."""
    noisy = {quantity for cfg in configs for quantity in cfg.noise.noise}
    for quantity in conditions.noise.noise.keys() - noisy:
        if f"task.noise.{quantity}" in conditions.origin.typed:
            fix = suggest(quantity, {name for cfg in configs for name in cfg.task.observations})
            raise ConfigError(f"task.noise.{quantity}: no policy observes that. {fix}")


def _sensing_as(run: RunFolder | None, conditions: RunConfig, typed: Collection[str]) -> RunConfig:
    """Return the conditions with a run's own `sensing_keys`, or for no run with their defaults."""
    keys = {key for key in conditions.task.sensing_keys if f"task.{key}" not in typed}
    saved = run.config()["task"] if run else {}
    task = {key: value for key, value in conditions.task_config["task"].items() if key not in keys}
    task |= {key: saved[key] for key in keys if key in saved}
    return _changed(conditions, {"task": task}) if keys else conditions


def _disputed_inputs(runs: Sequence[RunFolder], typed: Collection[str]) -> dict[str, object]:
    """Return the keys of the observation on which the runs differ, with the first run's values."""
    inputs = [Checkpoint.load(run.checkpoint).observed for run in runs]
    by_key: dict[str, list[object]] = {
        "task.observations": [f"[{','.join(newest(observed))}]" for observed in inputs],
        "task.history": [history_length(observed) for observed in inputs],
    }
    return {
        key: values[0]
        for key, values in by_key.items()
        if len(set(values)) > 1 and key not in typed
    }


def _run_evaluation(conditions: RunConfig, run: RunFolder, first: RunFolder) -> PolicyEvaluation:
    """Return the checked evaluation of a run's policy, with the inputs that it was trained on."""
    _check_same_definitions(run, first, conditions)
    observed = Checkpoint.load(run.checkpoint).observed
    saved = run.config()
    cfg = _with_inputs(
        conditions, list(newest(observed)), history_length(observed), _own_quantities(run)
    )
    with suppress(ConfigError):  # for the record. Its task may be another, with other simulators
        cfg = _changed(cfg, {k: saved[k] for k in ("learner", "steps", "num_envs", "sim")})
    reevaluation = Reevaluation(run, cfg.replace(seed=saved["seed"]))
    reevaluation.check()
    warnings = [*_missed_noise(conditions, cfg), *_other_training(run, first, cfg)]
    evaluation = reevaluation.evaluation()
    origin = replace(evaluation.origin, warnings=[*evaluation.origin.warnings, *warnings])
    return replace(evaluation, origin=origin)


def _outsider_evaluation(
    conditions: RunConfig, outsider: Outsider, disputed: Mapping[str, object]
) -> PolicyEvaluation:
    """Return the checked evaluation of a policy that navsim did not train."""
    parameters = conditions.settings.policies.get(outsider.key, {})
    cfg = conditions
    policy = outsider.build(parameters)
    inputs = policy.inputs(cfg.task)
    if inputs:
        cfg = _with_inputs(cfg, inputs, policy.history_length, {})
    elif disputed and not policy.privileged:
        example = " ".join(f"'{key}={value}'" for key, value in disputed.items())
        raise ConfigError(
            "It names no inputs, and the runs observe differently. Say what it reads, as in "
            f"{example}"
        )
    else:
        with task_env(cfg) as env:
            cfg = _with_inputs(cfg, list(env.sensed), cfg.rules.history, {})
    cfg = cfg.replace(seed=0, policies={outsider.key: field_values(policy)})
    check_memory(cfg, trains=False)
    check_config(cfg, cfg.eval_sim)
    load = partial(_prepared, outsider, parameters, cfg)
    _try_out(cfg, load)
    digest = hashlib.sha256(json.dumps([outsider.digest, parameters], sort_keys=True).encode())
    warnings = _missed_noise(conditions, cfg)
    if policy.privileged:
        warnings = ["It is privileged: it reads the true state, with no noise and no delay."]
    origin = PolicyOrigin(outsider.source, digest.hexdigest(), warnings=warnings)
    return PolicyEvaluation(
        cfg, load, origin, cfg.last_step, unseen=False, repeats=policy.is_stochastic
    )


def _prepared(outsider: Outsider, parameters: Mapping[str, Any], cfg: RunConfig) -> Policy:
    """Build the policy for this config, wrapped so that its actions are checked."""
    policy = outsider.build(parameters)
    with task_env(cfg) as env:
        policy.prepare(cfg.task, env.observed)
    return CheckedPolicy(policy, cfg.task.actions())


def _try_out(cfg: RunConfig, load: Callable[[], Policy]) -> None:
    """Play two steps, so that a fault shows before anything is written."""
    setup = Setup(cfg.quickest_sim, min(BATCH, cfg.evaluation_batch(cfg.quickest_sim)))
    with muted(), evaluation_env(cfg.replace(workers=1), setup, 0) as env:
        try:
            list(islice(run_episodes(env, load(), SEEDS["train"][: setup.num_envs]), 2))
        except ConfigError:
            raise
        except Exception as error:  # the user's own code may raise anything
            shapes = {name: quantity.shape for name, quantity in env.observed.items()}
            raise ConfigError(
                f"It failed on a batch of shape {tuple(env.observe().shape)}, whose columns are "
                f"{shapes}: {locate_error(error, plugin_roots())}"
            ) from error


def _with_inputs(cfg: RunConfig, names: Sequence[str], history: int, quantities: Tree) -> RunConfig:
    """Return the same conditions, for a policy with these inputs."""
    now = field_values(cfg.rules) | field_values(cfg.noise)
    wanted = {
        "history": history,
        "quantities": quantities | now["quantities"],
        "noise": {name: size for name, size in now["noise"].items() if name in names},
    }
    changed = {key: value for key, value in wanted.items() if value != now[key]}
    return _changed(cfg, {"task": cfg.task_config["task"] | changed | {"observations": [*names]}})


def _changed(cfg: RunConfig, parts: Tree) -> RunConfig:
    """Return the config with these parts replaced, and its plugins loaded again."""
    for plugin in cfg.code.plugins:  # a policy's file may have taken the name of one since
        load_plugins([plugin.name], plugin.root)
    return cfg.with_parts(parts, cfg.code.plugins)


def _own_quantities(run: RunFolder) -> Tree:
    """Return the quantities that the run's config defines under `task.quantities`."""
    return dict(run.config()["task"].get("quantities") or {})


def _missed_noise(conditions: RunConfig, cfg: RunConfig) -> list[str]:
    """Return a warning if the conditions put noise on quantities that a policy does not read."""
    missed = ", ".join(name for name in conditions.noise.noise if name not in cfg.noise.noise)
    if not missed:
        return []
    return [f"The noise on {missed} does not reach it, as it reads other inputs."]


def _other_training(run: RunFolder, first: RunFolder, cfg: RunConfig) -> list[str]:
    """Return a warning if a run was trained on another task than the first run."""
    identity = Identity.of(run.config(), run.provenance())
    first_identity = Identity.of(first.config(), first.provenance())
    task_keys = [
        key for key in first_identity.changes(identity) if key.partition(".")[0] in TASK_PARTS
    ]
    kept = (*OWN_INPUTS, *(f"task.{key}" for key in cfg.task.sensing_keys))
    differing = [key for key in task_keys if not key.startswith(kept)]
    if not differing:
        return []
    keys = ", ".join(differing[:5])
    return [f"It was trained with other {keys} than the first run, which sets the conditions."]
