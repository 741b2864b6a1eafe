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
    """Works out what can be computed from some recordings.

    Attributes:
        unknown: The outcomes that the recordings cannot show.
        rules: The config's rules, with those that cannot be followed switched off.
    """

    def __init__(self, cfg: RunConfig, recordings: Sequence[Recording]) -> None:
        with task_env(cfg.replace(workers=1)) as env:
            self._still = env.null_transition()
            updates = env.derived.updates
        self._has_actions = all(recording.actions is not None for recording in recordings)
        self._lacking: set[str] = set()  # quantities
        self.unknown: set[str] = set()
        for recording in recordings:
            self._lacking |= {
                name for name in cfg.task.quantities() if name not in recording.states
            }
            self.unknown |= {name for name, flags in recording.outcomes.items() if flags is None}
        if cfg.task.success_mode() == "next_goal" or "success" in self.unknown:
            self._lacking |= COUNTERS.keys()
        for name, update in updates.items():
            if self.needs(update):
                self._lacking.add(name)

        rules = cfg.rules
        undecidable = {
            name for name, rule in rules.failure_rules.items() if self.needs(rule.values)
        }
        if rules.success_rule:
            if self.needs(rules.success_rule.values):
                undecidable.add("success")
            self.unknown.discard("success")  # the rule decides it, and not the recorded flag
        self.unknown |= undecidable
        self.rules = self._usable_rules(rules, undecidable)

    def needs(self, compute: Callable[[Transition], Any], t: Transition | None = None) -> list[str]:
        """Return what a function of a transition reads that the recordings lack.

        The function is tried on `t`, or by default on a step in which nothing happens.
        """
        t = t or self._still
        still = self._still.after
        t = replace(t, before={**still, **t.before}, after={**still, **t.after})
        reads = Reads.of(compute, t, self._unknown_tensors(t))
        return [*sorted(reads.quantities & self._lacking), *sorted(reads.labels)]

    def _unknown_tensors(self, t: Transition) -> dict[int, str]:
        """Return a label for each tensor of a transition that is not recorded, by its id."""
        labels = {id(t.outcome[name]): f"the outcome {name}" for name in sorted(self.unknown)}
        failures = sorted(self.unknown - {"success"})
        if failures:
            labels[id(t.failure)] = f"the outcome {failures[0]}"
        if self.unknown:
            labels[id(t.terminated)] = f"the outcome {min(self.unknown)}"
        if not self._has_actions:
            labels[id(t.action)] = "the commands"
            labels[id(t.previous_action)] = "the commands"
        return labels

    def _usable_rules(self, rules: Rules, undecidable: set[str]) -> Rules:
        """Return the rules with undecidable outcomes off, and lacking quantities left out."""
        success = NEVER if "success" in undecidable else rules.success
        failures = {
            name: NEVER if name in undecidable else text for name, text in rules.failures.items()
        }
        quantities = {
            name: text for name, text in rules.quantities.items() if name not in self._lacking
        }
        return Rules(success, rules.success_hold, failures, quantities)
