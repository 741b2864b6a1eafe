"""The space that is searched where the user gives none."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from navsim.agents.summary import base_of
from navsim.common.errors import ConfigError
from navsim.common.tree import Tree, flatten, merge, nest
from navsim.config.run_config import RunConfig
from navsim.reward.expression.expression import Expression
from navsim.tuning.screening import Screen
from navsim.tuning.space import WEIGHTS, Dimension, Point, Space

SPAN = 20  # a weight is tried from so many times smaller to so many times larger
FURTHEST = 1e-6  # of a weight, to which a loophole may move the middle of its range


def default_space(cfg: RunConfig, metrics: Sequence[str], screen: Screen) -> Space:
    """Return a space of every weight but one, and of the task's terms for these metrics."""
    centres = _without_loophole(_searched_weights(cfg), cfg, screen)
    ranges = [nest(key, _round([weight / SPAN, weight * SPAN])) for key, weight in centres.items()]
    terms = merge(*ranges)
    for name, settings in _suggestions(cfg, metrics):
        terms = merge(terms, _fitted(name, settings, cfg, screen))
    if not terms:
        raise ConfigError(
            "There is nothing to search: the reward has one weight, and its scale does not matter. "
            "Add a term to the reward, or give ranges in tune.space."
        )
    return Space.of(cfg, terms)


def scale_term(cfg: RunConfig) -> str:
    """Return the term that sets the scale: the largest bonus, or else the largest weight."""
    reward = cfg.reward

    def priority(term: str) -> tuple[bool, float]:
        weight = reward.entries[term].weight
        is_bonus = reward.terms[term].kind == "event" and weight > 0
        return is_bonus, abs(weight)

    return max(reward.active, key=priority)


def _searched_weights(cfg: RunConfig) -> Point:
    """Return the weights that are not 0, except those of the term that sets the scale."""
    weights = {}
    for key, value in flatten(cfg.reward.to_dict()["terms"]).items():
        term, _, setting = key.partition(".")
        if value and setting in WEIGHTS and term != scale_term(cfg):
            weights[key] = value
    return weights


def _without_loophole(weights: Point, cfg: RunConfig, screen: Screen) -> Point:
    """Shrink the weights that open a loophole, or most points around them would have one too."""
    if not weights:
        return weights
    dimensions = []
    for key, weight in weights.items():
        low, high = sorted((weight, weight * FURTHEST))
        dimensions.append(Dimension(key, low, high))
    repaired, _ = screen.repaired(Space(cfg, dimensions, fixed={}), weights)
    return repaired if repaired else weights


def _suggestions(cfg: RunConfig, metrics: Sequence[str]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Yield the name and the settings of each term that the task suggests for these metrics."""
    names = [base_of(metric) for metric in metrics]
    # A metric of the user's own is moved by what moves the quantities that it reads.
    users_metrics = [name for name in names if name in cfg.settings.metrics]
    for name in users_metrics:
        names += sorted(Expression(cfg.settings.metrics[name].expr, f"metrics.{name}").names)
    for moved, terms in cfg.task.tuning_terms.items():
        if set(moved) & set(names):
            yield from terms.items()


def _fitted(name: str, settings: Mapping[str, Any], cfg: RunConfig, screen: Screen) -> Tree:
    """Return a suggested term, with its range of weights scaled to this reward.

    If the reward has such a term already, return only the ranges of its parameters.
    """
    reward = cfg.reward
    kind = (settings.get("type", "expr"), settings.get("expr"))
    for term in reward.active:
        entry = reward.entries[term]
        if (entry.type, entry.parameters.get("expr")) == kind:
            ranges = {
                key: value
                for key, value in settings.items()
                if key != "weight" and isinstance(value, list)
            }
            return {term: ranges} if ranges else {}
    while name in reward.entries:
        name += "_"
    size = screen.size_of_step()
    if reward.scale_by_dt:
        size /= cfg.task.dt
    return {name: {**settings, "weight": _round([size * end for end in settings["weight"]])}}


def _round(values: Sequence[float]) -> list[float]:
    return [float(f"{value:.2g}") for value in values]
