"""A reward as source: a function for each term, and for each derived quantity that those read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from navsim.common.registry import summary_line
from navsim.common.settings import field_values
from navsim.config.run_config import RunConfig
from navsim.env.outcomes import OF_THE_STEP
from navsim.exports.reward.code import Code, NotExportableError
from navsim.exports.reward.expressions import as_condition, as_number
from navsim.exports.reward.tracing import traced
from navsim.reward.building import ExpressionTerm
from navsim.reward.transition import Transition


def quantities_in(source: str) -> set[str]:
    return set(re.findall(r't\.(?:before|after)\["(\w+)"\]', source))


@dataclass(frozen=True)
class Functions:
    cfg: RunConfig
    sample: Transition  # of one environment, with the task's events

    def of_term(self, name: str) -> str:
        reward = self.cfg.reward
        term = self.cfg.reward.terms[name]
        if isinstance(term, ExpressionTerm):
            code = as_number(term.compiled, self.sample)
            doc = str(term.expr)
        else:
            given = ", ".join(f"{k}={v}" for k, v in field_values(term).items() if v is not None)
            code = self._traced(term)
            doc = f"{summary_line(type(term))} {given}"
        value = code.value
        gate = reward.gates.get(name)
        if gate:
            value = f"torch.where({as_condition(gate, self.sample).value}, {value}, 0.0)"
            doc = f"{doc.strip().rstrip('.')}, when {gate.source.text}"
        if reward.scale_by_dt and term.kind == "rate":
            value = f"({value}) * t.dt"
        if name not in reward.differenced:
            return Code(value, code.before).function(f"reward_{name}", doc)
        change = Code(f"level_{name}(t) - level_{name}(t.earlier())")
        return "\n\n\n".join(
            [
                Code(value, code.before).function(f"level_{name}", doc),
                change.function(f"reward_{name}", "The change in that level over the step."),
            ]
        )

    def of_quantity(self, name: str) -> tuple[str, bool]:
        """Return a derived quantity's source, and whether it has a memory.

        Then a second function gives its first value.
        """
        rule = self.cfg.rules.quantity_rules.get(name)
        if rule:
            source = as_number(rule, self.sample).function(f"quantity_{name}", rule.source.text)
            has_memory = any(read.startswith(OF_THE_STEP) for read in rule.names)
            if has_memory:
                source += f"\n\n\nfirst_{name} = quantity_{name}"
            return source, has_memory
        quantity = self.cfg.derived[name]()
        parts = [
            self._traced(quantity.update).function(f"quantity_{name}", summary_line(type(quantity)))
        ]
        if quantity.has_memory:
            parts.append(
                self._traced(lambda t: quantity.read(t.after)).function(f"first_{name}", "")
            )
        return "\n\n\n".join(parts), quantity.has_memory

    def _traced(self, compute: Callable[[Transition], Any]) -> Code:
        try:
            return traced(compute, self.sample)
        except NotExportableError:
            raise
        except Exception as error:  # the user's own code may raise anything
            raise NotExportableError(f"it cannot run outside an episode ({error!r})") from error
