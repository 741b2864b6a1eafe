"""From overrides to a tune that is checked and ready to run, in a folder that is free for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from navsim.audits.audit import Audit
from navsim.common.errors import ConfigError
from navsim.config.draft import Draft
from navsim.config.overrides import key_of, literal, parse_override
from navsim.config.run_config import RunConfig
from navsim.runs.checks import check_config, check_training
from navsim.storage.composing import RunComposer
from navsim.storage.identity import check_same_run
from navsim.storage.out import check_free, choose_out
from navsim.sweeps.launchers import needs_hydra
from navsim.sweeps.preflight import check_requirements
from navsim.tuning.defaults import default_space
from navsim.tuning.goal import Goal
from navsim.tuning.journal import Journal, Trial
from navsim.tuning.runs import Runs
from navsim.tuning.screening import Screen
from navsim.tuning.space import Space
from navsim.workers.worker import available_cores

LAUNCHING = ("hydra/", "hydra.launcher")
LEAST_ROUNDS = 4  # with all trials in one batch, none could learn from another


@dataclass(frozen=True)
class TunePlan:
    """A tune that has not yet begun. Its `texts` are the overrides of the user's own trial."""

    composer: RunComposer
    texts: Sequence[str]
    draft: Draft
    cfg: RunConfig
    out: Path
    goal: Goal
    screen: Screen
    space: Space
    runs: Runs
    warnings: list[str]

    @classmethod
    def of(
        cls, composer: RunComposer, typed: Sequence[str], describe: Callable[[Audit], str]
    ) -> Self:
        """Plan and check a tune. `describe` says why the quick audit rules a candidate out."""
        texts = _with_require_as_goal(composer, typed)
        draft = composer.draft(texts)
        _check_overrides(draft, texts)
        cfg = draft.check()
        texts = [text for text in texts if not key_of(text).startswith(LAUNCHING)]
        goal = Goal.of(cfg.settings.tune)
        out = choose_out(cfg.settings.out, "tune")
        check_free(out, "a tune")
        warnings = check_training(cfg, trains_here=not needs_hydra(draft))
        screen = Screen(cfg, describe)
        warnings += _check_goal(goal, cfg)
        space = _space(cfg, goal, screen)

        def compose(more: Sequence[str]) -> RunConfig:
            return composer.compose([*texts, *more])

        runs = Runs(space, out, compose if draft.referenced else None)
        _check_same_tune(out, space, runs)
        return cls(composer, texts, draft, cfg, out, goal, screen, space, runs, warnings)

    @property
    def batch_size(self) -> int:
        """The number of trials that are chosen at once."""
        settings = self.cfg.settings
        workers = settings.workers or available_cores()
        return max(min(workers, settings.tune.trials // LEAST_ROUNDS), 2)

    def overrules_preset(self, tuned: RunConfig) -> bool:
        """Return whether an experiment or an override would change the saved `rewards=tuned`."""
        config_dirs = (*self.composer.config_dirs, (self.out / "conf").absolute())
        with_preset = replace(self.composer, config_dirs=config_dirs)
        try:
            reward = with_preset.compose([*self.texts, "rewards=tuned"]).reward
        except ConfigError:
            return True
        return reward.to_dict() != tuned.reward.to_dict()


def _with_require_as_goal(composer: RunComposer, texts: Sequence[str]) -> Sequence[str]:
    """Move `require` to `tune.require`, since a trial's weights must not adapt as it trains."""
    settings = composer.draft(texts).check_settings()
    required = settings.require
    if not required:
        return texts
    if settings.tune.require:
        required = f"({required}) and ({settings.tune.require})"
    return [*texts, f"tune.require={literal(required)}", "require=null"]


def _check_overrides(draft: Draft, texts: Sequence[str]) -> None:
    if draft.files.choices["hydra/sweeper"] != "basic" or "seeds" in draft.typed:
        raise ConfigError(
            "tune takes no hydra/sweeper and no seeds. Set tune.trials or tune.seeds."
        )
    # Merging leaves no trace of an empty table.
    if any(key_of(text) == "tune.space" and parse_override(text).value() == {} for text in texts):
        raise ConfigError("tune.space has 0 ranges. Give some, or leave it out for the default.")


def _check_same_tune(out: Path, space: Space, runs: Runs) -> None:
    """Refuse a folder that holds another tune."""
    users_trial = Trial(0, {})
    (first,) = runs.ids(users_trial, "search")
    if (out / first.variant).is_dir() and not first.folder(out).path.is_dir():
        raise ConfigError(f"{out} holds a tune from another seed. Choose another out.")
    check_same_run(first.folder(out), runs.config_of(users_trial, first, "search"))
    journal = Journal.open(out, space)
    for number in journal.confirmed:  # these alone show the evaluation's simulator
        trial = journal.trials[number]
        for job in runs.ids(trial, "confirm"):
            check_same_run(job.folder(out), runs.config_of(trial, job, "confirm"))


def _check_goal(goal: Goal, cfg: RunConfig) -> list[str]:
    """Refuse a goal that cannot be measured, and return any warnings about it."""
    check_requirements(cfg, goal.requirements, "tune", goal.objective)
    if "training_sim_success_rate" in goal.metrics:
        raise ConfigError(
            "tune: trials are scored in the training simulator, so training_sim_success_rate is "
            "their success_rate. Use that."
        )
    if not any(name.endswith("success_rate") for name in goal.metrics):
        return ["Nothing asks for success, so the search may trade it away. Require success_rate."]
    return []


def _space(cfg: RunConfig, goal: Goal, screen: Screen) -> Space:
    """Return the space to search, once the reward at its middle is known to run."""
    ranges = cfg.settings.tune.space
    space = default_space(cfg, goal.metrics, screen) if ranges is None else Space.of(cfg, ranges)
    middle = space.point_at([0.5] * len(space.dimensions))
    check_config(cfg.with_reward(space.reward_at(middle)))
    return space
