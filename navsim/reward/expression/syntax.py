"""An expression's text, its syntax tree, and errors that point into it."""

import ast
import warnings
from dataclasses import dataclass

from navsim.common.errors import ConfigError
from navsim.common.files import plain_signs

MAX_LENGTH = 2000  # characters
MAX_DEPTH = 64  # operations within each other
QUOTED = 40  # characters on each side of the place of an error
SPLIT = "Name a part of it in task.quantities."

Text = str | bool | float  # YAML and Hydra read `1` and `true` as values


@dataclass(frozen=True)
class ExpressionText:
    """An expression's text, and the config key that errors in it should name."""

    text: str
    key: str  # where it stands in the config

    @classmethod
    def of(cls, text: Text, key: str) -> "ExpressionText":
        """Take the text from a config's value, with plain signs and single spaces."""
        return cls(" ".join(plain_signs(str(text)).split()), key)

    def tree(self) -> ast.expr:
        """Parse the text, and refuse one that is too long or too deeply nested."""
        if len(self.text) > MAX_LENGTH:
            raise ConfigError(f"{self.key} is over {MAX_LENGTH:,} characters. {SPLIT}")
        if "#" in self.text:  # Python would drop the rest in silence
            raise self.error(self.text.index("#"), "an expression has no comments", "Remove it.")
        try:
            with warnings.catch_warnings(action="ignore"):
                root = ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            offset = error.offset or len(self.text)  # counted from 1
            column = min(max(offset - 1, 0), len(self.text))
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
        """Return an error that quotes the text, with >> at a node or a column."""
        # A node's offset counts bytes, and a column counts characters.
        column = at if isinstance(at, int) else len(self.text.encode()[: at.col_offset].decode())
        before, after = self.text[:column], self.text[column:]
        if len(before) > QUOTED:
            before = f"…{before[-QUOTED:]}"
        if len(after) > QUOTED:
            after = f"{after[:QUOTED]}…"
        printable = "".join(char if char.isprintable() else "?" for char in f"{before}>>{after}")
        return ConfigError(f"{self.key}, column {column + 1} of `{printable}`: {problem}. {fix}")
