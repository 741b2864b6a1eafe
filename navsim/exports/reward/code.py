"""What the two ways of turning a term into source share."""

import ast
import math
from typing import NamedTuple


class NotExportableError(Exception):
    """A term cannot be exported. The message says why, and follows the term's name."""


class Code(NamedTuple):
    """A value as Python source, which reads the step `t`."""

    value: str
    before: tuple[str, ...] = ()  # statements that must come first

    def function(self, name: str, doc: str) -> str:
        """Return the source of a function of `t` that returns the value."""
        doc = " ".join(doc.split()).replace("\\", "/").replace('"', "'")
        lines = [*map(tidy, self.before), f"return {tidy(self.value)}"]
        if doc:
            lines.insert(0, f'"""{doc}"""')
        return "\n    ".join([f"def {name}(t):", *lines])


def tidy(source: str) -> str:
    """Return the source without the brackets that it does not need. Its only strings are names."""
    return ast.unparse(ast.parse(source)).replace("'", '"')


def number(value: float) -> str:
    """Return source for a float, which is safe beside any operator."""
    return f"({value!r})" if math.isfinite(value) else f"float('{value}')"
