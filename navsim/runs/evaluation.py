"""Evaluates a policy under a config, and writes what was seen into a folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from navsim.agents.evaluation import Evaluation, evaluate
from navsim.agents.policy import Policy
from navsim.agents.training import one_thread
from navsim.common.errors import ConfigError
from navsim.common.files import claim, write_csv
from navsim.common.log import collected_warnings
from navsim.config.run_config import RunConfig
from navsim.env.types import Episode
from navsim.runs.build import evaluation_env, evaluation_setup
from navsim.runs.replays import ReplayKeeper
from navsim.runs.requirements.verdict import decide
from navsim.runs.reward_map import RewardMap
from navsim.runs.trends import mean_influence, success_area
from navsim.runs.video import view
from navsim.storage.checkpoint import Checkpoint
from navsim.storage.folder import Row, RunFolder
from navsim.storage.identity import check_same_run
from navsim.storage.provenance import Provenance, SweepLabels, provenance
from navsim.storage.result import RunResult


@dataclass(frozen=True)
class PolicyOrigin:
    """Where a policy comes from, and what is known of its training."""

    source: str  # a path or a name
    digest: str
    steps: int = 0
    seconds: float = 0
    rows: list[Row] = field(default_factory=list)
    resumed: bool = False
    labels: SweepLabels = field(default_factory=SweepLabels)
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class PolicyEvaluation:
    """The evaluation of a policy on its own, apart from any training. It writes a run's folder."""

    cfg: RunConfig
    load: Callable[[], Policy]
    origin: PolicyOrigin
    env_steps: float  # at which scheduled weights stand
    unseen: bool  # training never saw the task's files
    repeats: bool = False  # it plays fixed worlds as often as a random policy beside it does

    def check_out(self, folder: RunFolder) -> None:
        """Refuse a folder that holds anything other than this very evaluation."""
        check_same_run(folder, self.cfg)
        if folder.is_started and folder.provenance().get("policy") != self.origin.digest:
            raise ConfigError(
                f"{folder.path} holds a run, or another's result. Choose another out."
            )

    def write(
        self, folder: RunFolder, labels: SweepLabels | None = None, is_shown: bool = True
    ) -> RunResult:
        """Evaluate the policy, and save the result.

        In a sweep, `labels` name its variant where that is not the origin's. Only a policy that
        `is_shown` on a page keeps more replays than a few examples.
        """
        cfg = self.cfg
        origin = self.origin
        is_alone = labels is None
        self.check_out(folder)
        with claim(folder.path), one_thread(), collected_warnings() as logged_warnings:
            policy = self.load()
            keeper = ReplayKeeper(cfg.task, keeps_only_examples=not is_shown)
            evaluation = evaluate_policy(
                cfg, policy, cfg.eval_sim, self.env_steps, self.unseen, self.repeats, keeper.add
            )
            result = result_of(cfg, origin, evaluation, origin.rows, is_alone)
            folder.start(cfg.to_dict(), self._provenance(labels or {}))
            folder.replace_rows(origin.rows)
            write_csv(folder.episodes_file, evaluation.rows)
            keeper.save(folder.path, evaluation.examples)
            if is_alone:
                save_reward_map(cfg, evaluation, folder.path, self.env_steps)
            view(cfg, self.load(), folder.path, self.unseen)
            task_warnings = cfg.task.preflight_warnings([cfg.eval_sim])
            warnings = dict.fromkeys(
                [*origin.warnings, *task_warnings, *evaluation.warnings, *logged_warnings]
            )
            folder.finish(replace(result, resumed=origin.resumed, warnings=list(warnings)))
        return folder.result()

    def _provenance(self, labels: SweepLabels) -> Provenance:
        return {
            **provenance(self.cfg),
            **self.origin.labels,
            **labels,
            "run": self.origin.source,
            "policy": self.origin.digest,
            "unseen": self.unseen,
        }


def evaluate_checkpoint(
    cfg: RunConfig, trained: Checkpoint, sim: str, unseen: bool = False
) -> Evaluation:
    return evaluate_policy(cfg, trained.policy(), sim, trained.steps, unseen)


def evaluate_policy(
    cfg: RunConfig,
    policy: Policy,
    sim: str,
    env_steps: float,
    unseen: bool = False,
    repeats: bool = False,
    on_episode: Callable[[Episode], None] | None = None,
) -> Evaluation:
    """Play the evaluation episodes in a simulator, with scheduled weights fixed at `env_steps`."""
    setup = evaluation_setup(cfg, sim, cfg.settings.eval.split, unseen)
    with evaluation_env(cfg, setup, env_steps) as env:
        return evaluate(env, policy, cfg.settings.eval.episodes, repeats, on_episode)


def result_of(
    cfg: RunConfig,
    trained: Checkpoint | PolicyOrigin,
    evaluation: Evaluation,
    rows: list[Row],
    is_alone: bool,
) -> RunResult:
    """Return a run's result.

    If success was never reported, a run on its own is refused. A sweep's job is not, since another
    job may show that the environment does report it.
    """
    if evaluation.unreported_success and is_alone:
        raise ConfigError(evaluation.unreported_success)
    return RunResult(
        task=cfg.task_name,
        sim=cfg.settings.sim,
        seed=cfg.settings.seed,
        steps=trained.steps,
        seconds=round(trained.seconds, 2),
        resumed=False,
        checkpoint=cfg.settings.eval.checkpoint,
        eval=evaluation.summary,
        success_auc=success_area(rows),
        influence=mean_influence(rows),
        validation_success_rate=None,
        best=None,
        audit=None,
        wandb=None,
        unreported_success=evaluation.unreported_success,
        requirements=decide(cfg, evaluation),
        warnings=evaluation.warnings,
    )


def save_reward_map(cfg: RunConfig, evaluation: Evaluation, folder: Path, env_steps: float) -> None:
    """Map the reward around an episode with the commonest outcome, if the task has such maps."""
    rates = evaluation.summary.outcomes
    typical = max(evaluation.examples, key=lambda episode: rates[episode.outcome])
    reward_map = RewardMap.of(cfg, typical, env_steps)
    if reward_map:
        reward_map.save(folder)
