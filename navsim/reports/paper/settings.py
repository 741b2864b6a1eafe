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
    "figures.episode",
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
    episode: int | None = None  # of the paths. None is the first
    heading: float | None = None  # of the map, in degrees; None faces the goal
    speed: float | None = None  # None is the highest

    def __post_init__(self) -> None:
        if not 2 <= self.inches <= 20:
            raise ValueError("width is 2 to 20 inches. Write it as 3.5, 8.5cm or 252pt.")

    @property
    def inches(self) -> float:
        """The width in inches, or 0 if it cannot be read."""
        match = re.fullmatch(r"(\d+\.?\d*) *(|in|cm|mm|pt)", str(self.width))
        if not match:
            return 0.0
        size, unit = match.groups()
        return float(size) * INCHES[unit]


def read_settings(overrides: Overrides) -> tuple[FigureSettings, str | None]:
    """Return the settings, and `out`."""
    values = _values_by_key(overrides)
    out = values.pop("out", None)
    settings = {}
    labels_by_name = {}
    for key, value in values.items():
        if key.startswith(LABELS):
            labels_by_name[key.removeprefix(LABELS)] = value
        else:
            settings[key.removeprefix("figures.")] = value
    labels = settings.get("labels") or {}
    if isinstance(labels, dict):
        merged = labels | labels_by_name
        settings["labels"] = {str(name): str(label) for name, label in merged.items()}
    else:
        settings["labels"] = [str(label) for label in _as_list(labels)]
    settings["metrics"] = _as_list(settings.get("metrics") or [])
    return parse(FigureSettings, settings, "figures"), out


def _values_by_key(overrides: Overrides) -> dict[str, Any]:
    """Read the overrides, and refuse unknown keys.

    A variant's name may hold dots and equals signs, so Hydra composes nothing.
    """
    values: dict[str, Any] = {}
    if isinstance(overrides, Mapping):
        flat = flatten(overrides)
        values = {key: value for key, value in flat.items() if key.startswith(LABELS)}
        overrides = {key: value for key, value in flat.items() if key not in values}
    for text in as_texts(overrides):
        key = key_of(text)
        if key.startswith(LABELS):
            values[key] = _unquoted(text.partition("=")[2])
        elif key in KEYS:
            values[key] = parse_override(text).value()
        else:
            raise ConfigError(f"This command has no use for '{key}'. {suggest(key, KEYS)}")
    return values


def _unquoted(text: str) -> str:
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", text)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
