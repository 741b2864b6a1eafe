"""A W&B agent's arguments, which are --key=value with the value as Python prints it."""

import ast
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from navsim.config.overrides import literal


def as_overrides(words: Sequence[str], options: Collection[str]) -> list[str]:
    """Turn a W&B agent's flags into overrides. The command's own `options` stay as they are."""
    return [word if word.partition("=")[0] in options else _as_override(word) for word in words]


def _as_override(word: str) -> str:
    """Turn --key=value into key=value, in Hydra's spelling. Any other word stays as it is."""
    flag = re.fullmatch(r"--(\+*[\w./@]+)=(.*)", word, re.DOTALL)
    if not flag:
        return word
    key, text = flag.groups()
    with suppress(ValueError, SyntaxError):
        value = ast.literal_eval(text)
        if isinstance(value, list | dict | None):
            text = literal(value)
    return f"{key}={text}"
