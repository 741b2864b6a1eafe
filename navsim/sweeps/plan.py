"""From a command line to the jobs of a sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from navsim.config.compose import Composer
from navsim.config.overrides import expand, parse_overrides
from navsim.config.recipe import Recipe
from navsim.errors import ConfigError
from navsim.runs.identity import identity_of
from navsim.sweeps.ablation import ablations, check_same_terms
from navsim.sweeps.jobs import Job, Sweep, find_variant, job_of, key_of
from navsim.sweeps.rescoring import scoring_of

WHOLE_SWEEP = ("out", "seeds", "baseline", "compare", "workers")


@dataclass(frozen=True)
class Plan:
    sweep: Sweep
    recipe: Recipe  # the baseline's
    baseline: str | None
    jobs: list[Job]  # none, if an optimising sweeper chooses them
    swept: list[str] = field(default_factory=list)
    hydra: list[str] = field(default_factory=list)  # overrides for Hydra itself
    names: Mapping[str, str] = field(default_factory=dict)
    recipes: Mapping[str, Recipe] = field(default_factory=dict)  # by variant

    @classmethod
    def of(cls, composer: Composer, texts: Sequence[str], ablate: bool = False) -> Self:
        common, swept, hydra = _sort(composer, texts)
        first = composer.compose([*common, *_first_values(composer, swept)])
        hydra = [*(f"{k}={v}" for k, v in first.hydra.get("groups", {}).items()), *hydra]
        given = {key_of(text) for text in [*common, *swept]}
        params = first.hydra.get("sweeper", {}).get("params", {})
        swept += [f"{key}={values}" for key, values in params.items() if key_of(key) not in given]
        if ablate and "zero" in map(key_of, swept):
            raise ConfigError("ablate sweeps zero itself. Choose terms with ablate.terms=[a,b].")
        names = ablations(first) if ablate else {}
        if names:
            swept.append("zero=" + ",".join(text.removeprefix("zero=") for text in names))
        swept += _seeds(first, swept, default=5 if ablate else None)

        optimises = any(key_of(text) == "hydra/sweeper" and "=basic" not in text for text in hydra)
        grid = [] if optimises else expand(parse_overrides(swept, composer.library))
        jobs = [job_of(values, first.config.seed, names) for values in grid]
        sweep = Sweep(
            first.out("ablate" if ablate else "sweep"), common, composer.config_dirs, composer.run
        )
        recipes = _recipes(composer, sweep, jobs)
        if ablate:
            check_same_terms(names, jobs, recipes)
        baseline = _baseline(first.config.baseline, jobs)
        recipe = recipes[baseline] if baseline else first
        sweep = replace(sweep, baseline=scoring_of(recipe.config.to_dict()))
        return cls(sweep, recipe, baseline, jobs, swept, hydra, names, recipes)

    def pinned(self) -> Sweep:
        """The sweep, with what each variant is now, so that a later edit cannot mix its seeds."""
        return replace(self.sweep, identities={n: identity_of(r) for n, r in self.recipes.items()})


def _sort(composer: Composer, texts: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Overrides for every job, those that are swept, and those for Hydra."""
    common, swept, hydra = [], [], []
    for override in parse_overrides(texts, composer.library):
        text = str(override.input_line)
        if override.is_hydra_override():
            hydra.append(text)
        elif not override.is_sweep_override():
            common.append(text)
        elif override.key_or_group in WHOLE_SWEEP:
            raise ConfigError(f"{override.key_or_group} holds for the whole sweep. Give one value.")
        else:
            swept.append(text)
    return common, swept, hydra


def _first_values(composer: Composer, swept: Sequence[str]) -> list[str]:
    overrides = parse_overrides(swept, composer.library)
    return [expand([override])[0][0] for override in overrides if not override.is_interval_sweep()]


def _seeds(recipe: Recipe, swept: Sequence[str], default: int | None) -> list[str]:
    if "seed" in map(key_of, swept):
        if "seeds" in recipe.typed:
            raise ConfigError("seeds and a sweep over seed say the same thing. Keep one.")
        return []
    count = recipe.config.seeds or default
    first = recipe.config.seed if "seed" in recipe.typed else 0
    return [f"seed=range({first},{first + count})"] if count else []


def _recipes(composer: Composer, sweep: Sweep, jobs: Sequence[Job]) -> dict[str, Recipe]:
    one_each = {job.variant: job for job in jobs}
    return {
        name: composer.compose([*sweep.common, *job.overrides]) for name, job in one_each.items()
    }


def _baseline(wanted: str | None, jobs: Sequence[Job]) -> str | None:
    names = list(dict.fromkeys(job.variant for job in jobs))
    return find_variant(wanted, names) if names else None
