"""Other ways to write the table of terms: aliases such as collision_penalty, and `params`."""

from collections.abc import Iterable, Mapping

from navsim.common.errors import ConfigError, suggest
from navsim.common.tree import Tree, flatten, merge, nest

LONG_KEYS = ("terms", "scale_by_dt", "aliases")
COMMON_TERM_KEYS = ("type", "weight", "when", "as_difference")


def declared_aliases(layers: Iterable[Tree]) -> dict[str, str]:
    """Return the aliases that the layers declare, each with the `term.key` that it stands for."""
    rewards = merge(*layers).get("rewards")
    aliases = rewards.get("aliases", {}) if isinstance(rewards, dict) else {}
    if not isinstance(aliases, dict) or not all(isinstance(v, str) for v in aliases.values()):
        raise ConfigError("rewards.aliases should hold lines like `short_name: term.weight`.")
    return aliases


def fold(layer: Tree, aliases: Mapping[str, str]) -> Tree:
    """Return one file's or one command line's settings, in the long form only.

    Folding each layer alone lets the later one win, whichever form it uses.
    """
    rewards = layer.get("rewards")
    if not isinstance(rewards, dict):
        return layer
    folded = {key: value for key, value in rewards.items() if key in LONG_KEYS}
    for name, value in rewards.items():
        if name in LONG_KEYS:
            continue
        if name not in aliases:
            refuse_isaacs_form(f"rewards.{name}", value)
            raise ConfigError(
                f"Unknown key 'rewards.{name}'. {suggest(name, [*aliases, *LONG_KEYS])}"
            )
        long = f"terms.{aliases[name]}"
        spelt_out = flatten(folded).get(long, value)
        if spelt_out is not value and spelt_out != value:
            raise ConfigError(
                f"rewards.{name}={value} and rewards.{long}={spelt_out} are the same setting. "
                "Keep one."
            )
        folded = merge(folded, nest(long, value))
    return {**layer, "rewards": folded}


def refuse_isaacs_form(key: str, term: object) -> None:
    """Refuse a term that is written with a `func`, as in Isaac Lab or mjlab."""
    if isinstance(term, dict) and "func" in term and not term.keys() & {"type", "expr"}:
        raise ConfigError(
            f"{key} has a `func`, as a term of Isaac Lab or mjlab does. Give it a `type` or an "
            "`expr`, or convert a run's whole config with: navsim import params/env.yaml"
        )


def with_later_parameters(tree: Tree, layers: Iterable[Tree]) -> Tree:
    """Let the later setting win, for a parameter that is set both in `params` and beside it."""
    order = {key: place for place, layer in enumerate(layers) for key in flatten(layer)}
    values = flatten(tree)
    for key in values:
        term, is_under, name = key.partition(".params.")
        beside = f"{term}.{name}"
        is_twice = is_under and beside in values and name not in COMMON_TERM_KEYS
        if is_twice and order.get(beside, -1) > order.get(key, -1):
            tree = merge(tree, nest(key, values[beside]))
    return tree
