"""How much delay, lag or noise a policy tolerates before it loses five points of success."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from navsim.agents.episodes import run_episodes
from navsim.agents.policy import Policy
from navsim.common.errors import ConfigError
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.task import read_task
from navsim.env.environment import Environment
from navsim.env.history import newest
from navsim.env.interfaces import Disturbance
from navsim.env.scoring import Scorer
from navsim.env.task_env import EnvSpec
from navsim.env.types import SEEDS, Setup
from navsim.reward.manager import RewardManager
from navsim.storage.checkpoint import Checkpoint

TOLERATED_DROP = 0.05  # of the success rate
EPISODES = 300
ANY_REWARD = {"terms": {"success": {"expr": "success", "weight": 1}}}
LEAST_SUCCESS = 0.5  # a worse policy has too little to lose


@dataclass(frozen=True)
class Tolerance:
    """The most of each disturbance, taken one at a time, that costs no more than TOLERATED_DROP.

    Attributes:
        success_rate: Under the run's own config.
        amounts: By name. It is empty for a policy that mostly fails.
        words: Each amount in words, such as "0.2 s of delay".
    """

    success_rate: float
    amounts: dict[str, float]
    words: list[str]


class ToleranceTest:
    """Plays a run's policy in the fast simulator. It needs no reward, and so none of its code."""

    def __init__(self, config: Tree, checkpoint: Checkpoint) -> None:
        observations = list(newest(checkpoint.observed))
        self._config = merge(config, nest("task.observations", observations))
        self._observed = checkpoint.observed
        self._policy: Policy = checkpoint.policy()

    def run(self) -> Tolerance:
        """Try each of the task's disturbances, unless the policy mostly fails without them."""
        if self._usual_success < LEAST_SUCCESS:
            return Tolerance(self._usual_success, amounts={}, words=[])
        task, _, _ = read_task(self._config)
        amounts = {}
        words = []
        for name, disturbance in task.disturbances().items():
            level = self._most_tolerated(disturbance)
            amounts[name] = round(level * disturbance.scale, 6)
            bound = "at least " if level >= disturbance.levels[-1] else ""
            words.append(bound + disturbance.words.format(amounts[name]))
        return Tolerance(self._usual_success, amounts, words)

    @cached_property
    def _usual_success(self) -> float:
        return self._success_rate(self._config)

    def _most_tolerated(self, disturbance: Disturbance) -> float:
        """Return the highest level that is tolerated, or else the least that the run had."""
        configured = flatten(self._config).get(disturbance.key) or 0
        trained_level = min(configured) if isinstance(configured, list) else configured
        levels = [trained_level, *(level for level in disturbance.levels if level > trained_level)]

        def is_too_much(level: float) -> bool:
            config = merge(self._config, nest(disturbance.key, level))
            return self._usual_success - self._success_rate(config) > TOLERATED_DROP

        # A bisection, since success falls as the level rises.
        first_too_much = bisect_left(levels, True, lo=1, key=is_too_much)
        return float(levels[first_too_much - 1])

    def _success_rate(self, config: Tree) -> float:
        task, rules, noise = read_task(config)
        setup = Setup("fast", EPISODES, "validation")
        spec = EnvSpec(task, setup, config["gamma"], rules=rules)
        successes = 0
        with Environment(spec, Scorer(RewardManager(ANY_REWARD), 0), noise, {}) as env:
            if any(env.observed[name].shape != q.shape for name, q in self._observed.items()):
                raise ConfigError("Its robot or scene has changed since it was trained.")
            for step, playing in run_episodes(env, self._policy, SEEDS["validation"][:EPISODES]):
                ended = step.done[playing[step.done] >= 0]
                successes += int(step.transition.success[ended].sum())
        return successes / EPISODES
