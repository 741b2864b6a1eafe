"""Hydra's override grammar, from Python values and from what people type and paste."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from os import PathLike
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from navsim.common.errors import ConfigError
from navsim.common.files import plain_signs, user_path
from navsim.common.tree import flatten

Overrides = Iterable[str] | Mapping[str, Any]

QUOTES = "'\""
# The keys whose value is taken as text, whatever it holds.
TEXTS = (
    *("out", "baseline", "wandb.project", "wandb.entity"),
    *("wandb.name", "wandb.group", "wandb.notes"),
    *("tune.require", "tune.minimize", "tune.maximize"),
)
KEYWORDS = ("true", "false", "null", "inf", "nan")  # Hydra's
RUNS = ("init", "audit.solve")  # the keys that name a run's folder
EXPRESSIONS = re.compile(r".*\.(expr|when)|task\..*")


def as_texts(overrides: Overrides) -> list[str]:
    """Return the overrides as text.

    In a dict, flat or nested, a string means what it would after the = on a command line.
    """
    if isinstance(overrides, str):
        raise ConfigError("Give the overrides as a list or a dict, such as ['sim=fast', 'seed=1'].")
    if not isinstance(overrides, Mapping):
        return list(overrides)
    return [_as_text(key, value) for key, value in flatten(overrides).items()]


def _as_text(key: str, value: Any) -> str:
    if key.startswith("~"):  # a deletion takes no value
        return key
    if isinstance(value, str | PathLike):
        return f"{key}={value}"
    return f"{key}={literal(value)}"


def literal(value: Any) -> str:
    """Return a Python value in Hydra's grammar."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None:
        return "null"
    if isinstance(value, bool | int | float):
        return repr(value).lower()
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{literal(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, Iterable) and not isinstance(value, str):
        return f"[{','.join(map(literal, value))}]"
    return QuotedString(str(value), Quote.single).with_quotes()


def as_typed(value: Any) -> str:
    """Return a value in Hydra's grammar as a person would type it, for a printed command.

    A name has no quotes, and a number no needless digits.
    """
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{as_typed(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(as_typed, value))}]"
    if isinstance(value, float):
        return f"{value:.15g}"
    if not isinstance(value, str):
        return literal(value)
    if value.isidentifier() and value.lower() not in KEYWORDS:
        return value
    return QuotedString(value, Quote.double).with_quotes()  # the shell's quotes will be single


def key_of(text: str) -> str:
    return text.partition("=")[0].lstrip("+~")


def parse_override(text: str, sweeping: bool = False) -> Override:
    """Parse an override in the first of its possible spellings that Hydra accepts."""
    for spelling in _spellings(text, sweeping):
        with suppress(HydraException):
            return OverridesParser.create().parse_overrides([spelling])[0]
    example = "'key={expr:\"abs(x)\",weight:1}'" if "={" in text else "\"key='a (b)'\""
    raise ConfigError(
        f"Cannot read '{text}'. Write key=value, with no space around the = and with "
        f"inner quotes around unusual text, as in {example}."
    )


def _spellings(text: str, sweeping: bool) -> Iterator[str]:
    """Yield what the text may mean, the likeliest first."""
    key, equals, value = text.partition("=")
    name = key_of(text)
    if not equals or value == "null" or value.startswith(("'", '"')):
        yield text
    elif name in TEXTS:
        yield f"{key}={literal(value)}"
    elif name == "plugins" and "]," not in value:
        entries = [entry.strip() for entry in value.removeprefix("[").removesuffix("]").split(",")]
        yield f"{key}={literal(entry.strip(QUOTES) for entry in entries if entry)}"
    else:
        is_path = name in ("scene.path", "robot.path", *RUNS)
        if not is_path:
            yield plain_signs(text).replace("\N{EN DASH}", "-")
        elif re.fullmatch(r"\[.*\]", value) and not user_path(value).exists():
            yield text
            yield f"{key}={literal(entry.strip() for entry in value[1:-1].split(','))}"
        if EXPRESSIONS.fullmatch(name):
            yield _quoted(key, _outside_brackets(value))
        if name.endswith(".path") or name in RUNS:
            paths = value.split(",") if sweeping else [value]
            yield _quoted(key, paths)


def _quoted(key: str, values: list[str]) -> str:
    """Return an override with each value in quotes. Several values make a sweep."""
    return f"{key}={','.join(map(literal, values))}"


def _outside_brackets(text: str) -> list[str]:
    """Split at the commas that lie between the values of a sweep."""
    parts = [""]
    depth = 0
    for character in text:
        if character in "([":
            depth += 1
        elif character in ")]":
            depth -= 1
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
