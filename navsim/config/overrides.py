"""Hydra's override grammar, made forgiving of what people type and paste."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice, product

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from navsim.config.library import Library
from navsim.config.schema import MAX_JOBS
from navsim.errors import ConfigError
from navsim.text import plain_signs

LISTS = ("plugins", "zero", "ablate.terms")
TEXTS = ("out", "baseline", "compare", "wandb.project", "wandb.entity")


def parse_overrides(texts: Iterable[str], library: Library | None = None) -> list[Override]:
    """With a library, `glob(*)` can list a group's options."""
    parser = OverridesParser.create(library.loader if library else None)
    overrides = []
    for text in texts:
        try:
            overrides += parser.parse_overrides([_tidy(text, sweeping=library is not None)])
        except HydraException:
            raise ConfigError(
                f"Cannot read '{text}'. Write key=value, with no space around the = and with "
                "inner quotes around unusual text, as in \"key='a (b)'\"."
            ) from None
    return overrides


def expand(overrides: Sequence[Override]) -> list[list[str]]:
    """The overrides of each job of a grid sweep, in Hydra's order."""
    axes = {}
    for override in overrides:
        key = override.get_key_element()
        if override.is_interval_sweep():
            raise ConfigError(f"'{override.input_line}' needs an optimising hydra/sweeper.")
        if override.is_sweep_override():
            values = islice(override.sweep_string_iterator(), MAX_JOBS + 1)
            axes[key] = [f"{key}={value}" for value in dict.fromkeys(values)]
        else:
            axes[key] = [str(override.input_line)]
        if not axes[key]:
            raise ConfigError(f"'{override.input_line}' has no values, so no job would run.")
    check_job_count(math.prod(map(len, axes.values())))
    return [list(job) for job in product(*axes.values())]


def check_job_count(count: int) -> None:
    if count > MAX_JOBS:
        raise ConfigError(f"A sweep has at most {MAX_JOBS:,} jobs. Split this one.")


def quoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text
    return QuotedString(text, Quote.single).with_quotes()


def _tidy(text: str, sweeping: bool) -> str:
    key, equals, value = text.partition("=")
    name = key.lstrip("+~")
    if not equals or value == "null" or value.startswith(("'", '"')):
        return text
    if name == "plugins" and "]," not in value:
        entries = value.removeprefix("[").removesuffix("]").split(",")
        return f"{key}=[{','.join(quoted(e.strip()) for e in entries if e.strip())}]"
    if name in TEXTS or name.endswith(".path"):
        parts = value.split(",") if sweeping and name not in TEXTS else [value]
        return f"{key}={','.join(map(quoted, parts))}"
    return plain_signs(text).replace("\N{EN DASH}", "-")
