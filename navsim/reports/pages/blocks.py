"""The blocks that several kinds of page have."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from navsim.reports.bands import Band, is_rate_curve
from navsim.reports.formatting import Table, number, rounded, unit_of
from navsim.reports.pages.page import Block

CURVES = {
    "validation/": "Validation (on held-out episodes, without exploration noise)",
    "margin/": "Requirements (how far inside each one the validation episodes lie)",
    "reward/": "Weighted terms (sum over an episode)",
    "influence/": "Influence (each term's share of the learning signal; they add up to 1)",
    "curriculum/": "Curricula (the value in force; of a range, its high end)",
    "weight/": "Weights that changed in training",
    "outcome/": "Outcomes in training (fraction of episodes, with exploration noise)",
    "reward_raw/": "Raw terms (before weighting, so a zeroed term still shows)",
    "metric/": "Metrics in training (mean over episodes, with exploration noise)",
    "episode/": "Episodes (each return is under its own reward)",
}
FOLDED = ("outcome/", "reward_raw/", "metric/", "episode/")  # rarely needed
OF_TERMS = ("reward/", "influence/", "weight/", "reward_raw/")


def answer(lines: Iterable[str]) -> Block:
    return {"kind": "answer", "lines": list(lines)}


def tables(*shown: Table) -> list[Block]:
    """Return a block for each table that has rows."""
    return [
        {"kind": "table", **vars(table), "tones": [[*at, tone] for at, tone in table.tones.items()]}
        for table in shown
        if table.rows
    ]


def commands(by_label: Mapping[str, str]) -> list[Block]:
    return [{"kind": "commands", "commands": list(by_label.items())}] if by_label else []


@dataclass(frozen=True)
class BarColumn:
    """A bar for each row. Its scale reaches from `low` to `high`, and includes 0."""

    title: str
    values: Sequence[float | None]
    texts: Sequence[str]
    low: float
    high: float
    variant: str | None = None  # whose colour the bars have, or else each has its term's

    @classmethod
    def of(
        cls,
        title: str,
        values: Sequence[float | None],
        as_percent: bool = False,
        scale: Iterable[float] = (),
        variant: str | None = None,
    ) -> Self:
        """Return the column, on a scale that also holds the values in `scale`."""
        known = [0, *scale, *(value for value in values if value is not None)]
        texts = [number(value, as_percent) for value in values]
        return cls(title, values, texts, min(known), max(known), variant)


def bars(title: str, rows: Sequence[str], columns: Sequence[BarColumn]) -> Block:
    return {"kind": "bars", "title": title, "rows": rows, "columns": columns}


def curves(variants: Mapping[str, Mapping[str, Band]], units: Mapping[str, str]) -> list[Block]:
    """Return the block of training curves, unless there are none."""
    keys = dict.fromkeys(key for by_key in variants.values() for key in by_key)
    groups = []
    for prefix, title in CURVES.items():
        charts = [
            _chart(key, prefix, variants, units)
            for key in keys
            if key.startswith(prefix) and (prefix != "weight/" or _varies(key, variants))
        ]
        if charts:
            groups.append({"title": title, "charts": charts, "is_folded": prefix in FOLDED})
    if not groups:
        return []
    return [{"kind": "curves", "groups": groups, "variants": list(variants)}]


def _varies(key: str, variants: Mapping[str, Mapping[str, Band]]) -> bool:
    return any(len(set(by_key[key].mean)) > 1 for by_key in variants.values() if key in by_key)


def _chart(
    key: str, prefix: str, variants: Mapping[str, Mapping[str, Band]], units: Mapping[str, str]
) -> dict[str, Any]:
    return {
        "title": key,
        "unit": unit_of(key, units),
        "is_rate": is_rate_curve(key),
        "term": key.removeprefix(prefix) if prefix in OF_TERMS else None,
        "lines": [_line(name, by_key[key]) for name, by_key in variants.items() if key in by_key],
    }


def _line(name: str, band: Band) -> dict[str, Any]:
    return {
        "name": name,
        "steps": band.env_steps.tolist(),
        "mean": rounded(band.mean),
        "low": rounded(band.low),
        "high": rounded(band.high),
        "measured": rounded(band.measured),
    }
