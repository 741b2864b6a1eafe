"""What a term, a rule or a metric reads that a recording lacks. It is found by trying each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from navsim.config.run_config import RunConfig
from navsim.env.outcomes import COUNTERS
from navsim.env.recording import Recording
from navsim.env.settings import Rules
from navsim.reward.reading import Reads
from navsim.reward.transition import Transition
from navsim.runs.build import task_env

NEVER = "0 > 1"


class Availability:
    def __init__(self, cfg: RunConfig, recordings: Sequence[Recording]) -> None:
        with task_env(cfg.replace(workers=1)) as env:
            self._still = env.null_transition()
            updates = env.derived.updates
            rules = cfg.rules
        self._lacking = {n for r in recordings for n in cfg.task.quantities() if n not in r.states}
        self._has_actions = all(recording.actions is not None for recording in recordings)
        self.unknown = {n for r in recordings for n, flags in r.outcomes.items() if flags is None}
        if cfg.task.success_mode() == "next_goal" or "success" in self.unknown:
            self._lacking |= COUNTERS.keys()
        for name, update in updates.items():
            self._lacking |= {name} if self.needs(update) else set()
        unknown = {name for name, rule in rules.failure_rules.items() if self.needs(rule.values)}
        if rules.success_rule:
            unknown |= {"success"} if self.needs(rules.success_rule.values) else set()
            self.unknown.discard("success")
        self.unknown |= unknown
        self.rules = Rules(  # those of the config that can be followed
            NEVER if "success" in unknown else rules.success,
            rules.success_hold,
            {name: NEVER if name in unknown else text for name, text in rules.failures.items()},
            {name: text for name, text in rules.quantities.items() if name not in self._lacking},
        )

    def needs(self, compute: Callable[[Transition], Any], t: Transition | None = None) -> list[str]:
        """Return what it reads that the recording lacks.

        It looks on that step, or else on one in which nothing happens.
        """
        t = t or self._still
        still = self._still.after
        t = replace(t, before={**still, **t.before}, after={**still, **t.after})
        missing = {id(t.outcome[name]): f"the outcome {name}" for name in sorted(self.unknown)}
        failures = sorted(self.unknown - {"success"})
        if failures:
            missing[id(t.failure)] = f"the outcome {failures[0]}"
        if self.unknown:
            missing[id(t.terminated)] = f"the outcome {min(self.unknown)}"
        if not self._has_actions:
            missing |= dict.fromkeys(map(id, (t.action, t.previous_action)), "the commands")
        reads = Reads.of(compute, t, missing)
        return [*sorted(reads.quantities & self._lacking), *sorted(reads.labels)]
