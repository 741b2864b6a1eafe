"""The keys under `figures`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from navsim.common.errors import ConfigError, suggest
from navsim.common.settings import Settings, parse
from navsim.common.tree import flatten
from navsim.config.overrides import Overrides, as_texts, key_of, parse_override

KEYS = (
    "out",
    "figures.format",
    "figures.width",
    "figures.labels",
    "figures.metrics",
    "figures.heading",
    "figures.speed",
)
LABELS = "figures.labels."
INCHES = {"": 1, "in": 1, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}  # TeX's point


@dataclass(frozen=True)
class FigureSettings(Settings):
    format: Literal["pdf", "svg", "png"] = "pdf"
    width: float | str = 3.5  # inches, unless it names a unit: a column of a two-column paper
    labels: dict[str, str] | tuple[str, ...] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()
    heading: float | None = None  # of the map, in degrees; None faces the goal
    speed: float | None = None  # None is the highest

    def __post_init__(self) -> None:
        if not 2 <= self.inches <= 20:
            raise ValueError("width is 2 to 20 inches. Write it as 3.5, 8.5cm or 252pt.")

    @property
    def inches(self) -> float:
        given = re.fullmatch(r"(\d+\.?\d*) *(|in|cm|mm|pt)", str(self.width))
        return float(given[1]) * INCHES[given[2]] if given else 0.0


def read_settings(overrides: Overrides) -> tuple[FigureSettings, str | None]:
    """Return the settings, and `out`.

    A variant's name may hold dots and equals signs, so Hydra composes nothing.
    """
    given: dict[str, Any] = {}
    if isinstance(overrides, Mapping):
        given = {key: v for key, v in flatten(overrides).items() if key.startswith(LABELS)}
        overrides = {key: v for key, v in flatten(overrides).items() if key not in given}
    for text in as_texts(overrides):
        key = key_of(text)
        if key.startswith(LABELS):
            given[key] = re.sub(r"""^(['"])(.*)\1$""", r"\2", text.partition("=")[2])
        elif key in KEYS:
            given[key] = parse_override(text).value()
        else:
            raise ConfigError(f"This command has no use for '{key}'. {suggest(key, KEYS)}")
    settings = {key.removeprefix("figures."): v for key, v in given.items() if key in KEYS[1:]}
    named = {key.removeprefix(LABELS): v for key, v in given.items() if key.startswith(LABELS)}
    labels = settings.get("labels") or {}
    if isinstance(labels, dict):
        settings["labels"] = {str(name): str(label) for name, label in (labels | named).items()}
    else:
        settings["labels"] = [str(label) for label in _as_list(labels)]
    settings["metrics"] = _as_list(settings.get("metrics") or [])
    return parse(FigureSettings, settings, "figures"), given.get("out")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
