"""The variants of `navsim ablate`."""

from collections.abc import Mapping, Sequence

from navsim.config.recipe import Recipe
from navsim.errors import ConfigError, suggest
from navsim.sweeps.jobs import Job


def ablations(recipe: Recipe) -> dict[str, str]:
    """Each variant's `zero` override, and its name."""
    config, terms = recipe.config, recipe.table.terms
    active = [name for name, entry in terms.items() if entry.ever_pays]
    for name in config.ablate.terms:
        if name not in active:
            raise ConfigError(
                f"ablate.terms: no term '{name}' has a weight. {suggest(name, active)}"
            )
    variants: dict[str, list[str]] = {"full": []}
    for name in config.ablate.terms or active:
        others = [other for other in active if other != name]
        variants |= {f"only_{name}": others} if config.ablate.keep_one else {f"no_{name}": [name]}
    named = {f"zero=[{','.join([*config.zero, *zero])}]": name for name, zero in variants.items()}
    if len(named) < len(variants):
        raise ConfigError("The reward has one term, so keeping one changes nothing. Drop keep_one.")
    return named


def check_same_terms(
    names: Mapping[str, str], jobs: Sequence[Job], recipes: Mapping[str, Recipe]
) -> None:
    """One list of ablations serves all that is swept beside it, so it must suit each."""
    full = next(iter(names))
    for job in jobs:
        if full in job.overrides and ablations(recipes[job.variant]).keys() != names.keys():
            raise ConfigError(
                "The swept rewards weigh different terms. Ablate each on its own, or name terms "
                "that they share with ablate.terms=[a,b]."
            )
