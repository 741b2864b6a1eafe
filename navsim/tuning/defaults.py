"""The space that is searched where the user gives none."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from navsim.agents.summary import base_of
from navsim.common.errors import ConfigError
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.run_config import RunConfig
from navsim.reward.expression.expression import Expression
from navsim.tuning.screening import Screen
from navsim.tuning.space import WEIGHTS, Dimension, Space

SPAN = 20  # a weight is tried from so many times smaller to so many times larger
FURTHEST = 1e-6  # of a weight, to which a loophole may move the middle of its range


def default_space(cfg: RunConfig, metrics: Sequence[str], screen: Screen) -> Space:
    """Every weight but one, and the terms that the task suggests for these metrics."""
    reward = cfg.reward
    weights = {
        key: value
        for key, value in flatten(reward.to_dict()["terms"]).items()
        if value and key.partition(".")[2] in WEIGHTS and not key.startswith(f"{held(cfg)}.")
    }
    if weights:  # Around a reward that is gamed, most points would be too.
        smaller = [Dimension(key, *sorted((w, w * FURTHEST))) for key, w in weights.items()]
        weights = screen.repaired(Space(cfg, smaller, {}), weights)[0] or weights
    terms = merge(*(nest(key, _round([w / SPAN, w * SPAN])) for key, w in weights.items()))
    for suggestion in _suggestions(cfg, metrics):
        terms = merge(terms, _fitted(suggestion, cfg, screen))
    if not terms:
        raise ConfigError(
            "There is nothing to search: the reward has one weight, and its scale does not matter. "
            "Add a term to the reward, or give ranges in tune.space."
        )
    return Space.of(cfg, terms)


def held(cfg: RunConfig) -> str:
    """Return the term that sets the scale: the largest bonus, or else the largest weight."""
    entries = cfg.reward.entries
    terms = cfg.reward.terms
    return max(
        cfg.reward.active,
        key=lambda n: (terms[n].kind == "event" and entries[n].weight > 0, abs(entries[n].weight)),
    )


def _suggestions(cfg: RunConfig, metrics: Sequence[str]) -> Iterator[Tree]:
    """A metric of the user's own is moved by what moves the quantities that it reads."""
    names = list(map(base_of, metrics))
    for name in [name for name in names if name in cfg.settings.metrics]:
        names += sorted(Expression(cfg.settings.metrics[name].expr, f"metrics.{name}").names)
    for moved, terms in cfg.task.tuning_terms.items():
        if set(moved) & set(names):
            yield from ({name: settings} for name, settings in terms.items())


def _fitted(suggestion: Mapping[str, Mapping[str, Any]], cfg: RunConfig, screen: Screen) -> Tree:
    """Scaled to this reward; or, if that has such a term already, the ranges of its parameters."""
    ((name, settings),) = suggestion.items()
    reward = cfg.reward
    kind = settings.get("type", "expr"), settings.get("expr")
    for active_term in reward.active:
        if (
            reward.entries[active_term].type,
            reward.entries[active_term].parameters.get("expr"),
        ) == kind:
            ranges = {k: v for k, v in settings.items() if k != "weight" and isinstance(v, list)}
            return {active_term: ranges} if ranges else {}
    while name in reward.entries:
        name += "_"
    size = screen.size_of_step() / (cfg.task.dt if reward.scale_by_dt else 1)
    return {name: {**settings, "weight": _round([size * end for end in settings["weight"]])}}


def _round(values: Sequence[float]) -> list[float]:
    return [float(f"{value:.2g}") for value in values]
