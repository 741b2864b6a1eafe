"""The errors that navsim raises on purpose, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class ConfigError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


class RewardError(RuntimeError):
    """A term or a derived quantity could not be computed, or gave an unusable value."""


class SimulationError(RuntimeError):
    """Someone else's environment raised, crashed or gave an unusable value."""


class SweepError(RuntimeError):
    """Some jobs of a sweep failed. The others are summed up in `summary`, and on the disk."""

    def __init__(self, message: str, summary: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.summary = summary or {}


class Terminated(KeyboardInterrupt):
    """SIGTERM, which is handled as Ctrl-C is."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return the fix for an unknown name: the nearest known one, or else all of them."""
    names = sorted(known)
    if not names:
        return "There are none to choose from."
    completions = [name for name in names if name.startswith(f"{word}_")]
    nearest = completions if len(completions) > 1 else get_close_matches(word, names, n=1)
    if nearest:
        return f"Did you mean {' or '.join(map(repr, nearest))}?"
    return f"Choose from: {', '.join(names)}."
