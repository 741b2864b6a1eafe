"""An expression's text, its syntax tree, and errors that point into it."""

import ast
import warnings
from dataclasses import dataclass

from navsim.common.errors import ConfigError
from navsim.common.files import plain_signs

MAX_LENGTH = 2000  # characters
MAX_DEPTH = 64  # operations within each other
SPLIT = "Name a part of it in task.quantities."

Text = str | bool | float  # YAML and Hydra read `1` and `true` as values


@dataclass(frozen=True)
class ExpressionText:
    text: str
    key: str  # where it stands in the config

    @classmethod
    def of(cls, text: Text, key: str) -> "ExpressionText":
        return cls(" ".join(plain_signs(str(text)).split()), key)

    def tree(self) -> ast.expr:
        if len(self.text) > MAX_LENGTH:
            raise ConfigError(f"{self.key} is over {MAX_LENGTH:,} characters. {SPLIT}")
        if "#" in self.text:  # Python would drop the rest in silence
            raise self.error(self.text.index("#"), "an expression has no comments", "Remove it.")
        try:
            with warnings.catch_warnings(action="ignore"):
                root = ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            column = min(max((error.offset or len(self.text)) - 1, 0), len(self.text))
            raise self.error(column, error.msg.partition(". ")[0], "Fix it there.") from None
        except (ValueError, RecursionError, MemoryError):
            raise ConfigError(f"{self.key} cannot be read as an expression. Fix it.") from None
        level: list[ast.AST] = [root]
        for _ in range(MAX_DEPTH + 1):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise ConfigError(f"{self.key} is nested over {MAX_DEPTH} deep. {SPLIT}")
        return root

    def error(self, at: ast.expr | int, problem: str, fix: str) -> ConfigError:
        column = at if isinstance(at, int) else len(self.text.encode()[: at.col_offset].decode())
        before, after = self.text[:column], self.text[column:]
        shown = f"{'…' * (len(before) > 40)}{before[-40:]}>>{after[:40]}{'…' * (len(after) > 40)}"
        printable = "".join(c if c.isprintable() else "?" for c in shown)
        return ConfigError(f"{self.key}, column {column + 1} of `{printable}`: {problem}. {fix}")
