"""Sizes an audit's trainings, and says how long it will take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from navsim.agents.learner import LEARNERS
from navsim.audits.attack import FIX_SEEDS, SEEDS
from navsim.audits.fixes import fixes_wanted
from navsim.audits.search import EPISODES
from navsim.config.composer import Composer
from navsim.config.overrides import key_of
from navsim.config.run_config import RunConfig, read_learner
from navsim.storage.composing import LEARNING
from navsim.workers.worker import available_cores

OVERHEAD = 8e-4  # seconds that navsim itself takes for a step of a small batch
LEAST_STEPS = 10_000
SEARCHES = 4  # three, of which one explores for as long as it trains
FIX_SEARCHES = 3  # the same, without the success-seeking one


def within_budget(cfg: RunConfig) -> RunConfig:
    """Return the config with the steps that `audit.seconds` buys, unless they were typed."""
    if "steps" in cfg.origin.typed:
        return cfg
    settings = cfg.settings
    step_seconds = _seconds_per_step(cfg)
    if not (step_seconds and settings.steps and settings.audit.seconds):
        return cfg
    # A round number, so that a machine's usual changes of speed seldom change the result.
    affordable = max(settings.audit.seconds / step_seconds, LEAST_STEPS)
    decade = 10 ** math.floor(math.log10(affordable))
    steps = max(k * decade for k in (1, 2, 3, 5) if k * decade <= affordable)
    return cfg.replace(steps=min(steps, settings.steps))


def search_config(composer: Composer, texts: Sequence[str], training: RunConfig) -> RunConfig:
    """Return the searches' config.

    If they need another learner, they get its settings and its budget. What suits the user's
    learner might leave that one too weak to find a loophole.
    """
    name = training.learner.searches_with
    if not name:
        return training
    others = [text for text in texts if key_of(text).partition(".")[0] not in LEARNING]
    tree = composer.draft([*others, f"learner={name}"]).resolved
    learner_keys = {field.name for field in fields(LEARNERS[name])}  # type: ignore[arg-type]
    settings = {key: value for key, value in tree["learner"].items() if key in learner_keys}
    cfg = replace(
        training.replace(steps=tree["steps"], num_envs=tree["num_envs"], init=None),
        learner=read_learner({"learner": settings | {"name": name}})[1],
        learner_name=name,
    )
    return within_budget(cfg.with_values(cfg.task.learner_defaults(name)))


@dataclass(frozen=True)
class Duration:
    """How long an audit will take."""

    steps_per_second: float  # of the environment
    steps: int  # of each training
    verdict: float  # seconds
    round_of_fixes: float | None  # seconds, if fixes are sought


def estimate_duration(training: RunConfig) -> Duration | None:
    """Estimate how long the training takes. Return None for a task that does not know its speed."""
    settings = training.settings
    step_seconds = _seconds_per_step(training)
    if not (step_seconds and settings.steps):
        return None
    # Episodes are taken to be of middling length, and evaluation to cost at most a training.
    evaluation = min(EPISODES * training.task.max_steps / 2, settings.steps)
    per_training = (settings.steps + evaluation) * (step_seconds + OVERHEAD / settings.num_envs)
    workers = settings.workers or available_cores()
    verdict = per_training * math.ceil((SEEDS + SEARCHES) / workers)
    fixes = per_training * math.ceil(fixes_wanted(training) * (FIX_SEEDS + FIX_SEARCHES) / workers)
    return Duration(
        steps_per_second=1 / step_seconds,
        steps=settings.steps,
        verdict=verdict,
        round_of_fixes=fixes if settings.audit.mends else None,
    )


def _seconds_per_step(cfg: RunConfig) -> float | None:
    return cfg.task.simulator_spec(cfg.settings.sim).seconds_per_step
