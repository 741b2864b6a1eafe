"""A reward as source: a function for each term, and for each derived quantity that those read."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from navsim.common.registry import summary_line
from navsim.common.settings import field_values
from navsim.config.run_config import RunConfig
from navsim.env.outcomes import STEP_INPUTS
from navsim.exports.reward.code import Code, NotExportableError
from navsim.exports.reward.expressions import as_condition, as_number
from navsim.exports.reward.tracing import traced
from navsim.reward.building import ExpressionTerm
from navsim.reward.transition import Transition


def quantities_in(source: str) -> set[str]:
    """Return the names of the quantities that generated code reads."""
    return set(re.findall(r't\.(?:before|after)\["(\w+)"\]', source))


@dataclass(frozen=True)
class Functions:
    """Writes the source of a config's terms and derived quantities."""

    cfg: RunConfig
    sample: Transition  # of one environment, with the task's events

    def term_source(self, name: str) -> str:
        """Return the source of `reward_NAME`, which gives a term's raw value, gate included."""
        reward = self.cfg.reward
        term = reward.terms[name]
        if isinstance(term, ExpressionTerm):
            code = as_number(term.compiled, self.sample)
            doc = str(term.expr)
        else:
            parameters = ", ".join(
                f"{k}={v}" for k, v in field_values(term).items() if v is not None
            )
            code = self._traced(term)
            doc = f"{summary_line(type(term))} {parameters}"
        value = code.value
        gate = reward.gates.get(name)
        if gate:
            value = f"torch.where({as_condition(gate, self.sample).value}, {value}, 0.0)"
            doc = f"{doc.strip().rstrip('.')}, when {gate.source.text}"
        if reward.scale_by_dt and term.kind == "rate":
            value = f"({value}) * t.dt"
        code = Code(value, code.before)
        if name not in reward.differenced:
            return code.function(f"reward_{name}", doc)
        level = code.function(f"level_{name}", doc)
        difference = Code(f"level_{name}(t) - level_{name}(t.earlier())")
        change = difference.function(f"reward_{name}", "The change in that level over the step.")
        return f"{level}\n\n\n{change}"

    def quantity_source(self, name: str) -> tuple[str, bool]:
        """Return a derived quantity's source, and whether it has a memory.

        One with a memory has a second function, `first_NAME`, for its value when an episode begins.
        """
        rule = self.cfg.rules.quantity_rules.get(name)
        if rule:
            source = as_number(rule, self.sample).function(f"quantity_{name}", rule.source.text)
            has_memory = any(read.startswith(STEP_INPUTS) for read in rule.names)
            if has_memory:
                source += f"\n\n\nfirst_{name} = quantity_{name}"
            return source, has_memory
        quantity = self.cfg.derived[name]()
        update = self._traced(quantity.update)
        source = update.function(f"quantity_{name}", summary_line(type(quantity)))
        if quantity.has_memory:
            first_value = self._traced(lambda t: quantity.read(t.after))
            source += "\n\n\n" + first_value.function(f"first_{name}", "")
        return source, quantity.has_memory

    def _traced(self, compute: Callable[[Transition], Any]) -> Code:
        try:
            return traced(compute, self.sample)
        except NotExportableError:
            raise
        except Exception as error:  # the user's own code may raise anything
            raise NotExportableError(f"it cannot run outside an episode ({error!r})") from error
