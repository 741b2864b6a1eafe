"""From overrides to the variants and the jobs of a sweep."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from navsim.common.errors import ConfigError, suggest
from navsim.common.settings import Settings, parse
from navsim.config.composer import Composer
from navsim.config.draft import Draft
from navsim.config.overrides import key_of, parse_override
from navsim.config.run_config import RunConfig
from navsim.config.schema import Seed
from navsim.storage.out import choose_out
from navsim.sweeps.ablations import ablations_of
from navsim.sweeps.effects import most_comparisons
from navsim.sweeps.grid import Grid, check_job_count
from navsim.sweeps.naming import JobId, find_variant, variant_name
from navsim.sweeps.statistics import seeds_needed

LEAST_ABLATION_SEEDS = 5


@dataclass(frozen=True)
class SweepPlan:
    """A sweep that trains: its folder, its jobs with their configs, and its baseline."""

    out: Path
    grid: Grid
    first: Draft  # of the grid's first point
    jobs: list[tuple[JobId, RunConfig]]  # none, if an optimising sweeper chooses them
    baseline: str | None
    cfg: RunConfig  # the baseline's

    @classmethod
    def of(cls, composer: Composer, texts: Sequence[str], ablate: bool = False) -> Self:
        """Plan the sweep of these overrides. With `ablate`, each point's terms are ablated too."""
        first = composer.draft(Grid.of(composer, texts).first)
        cfg = first.check()
        texts = [*texts, *_sweeper_overrides(first, texts)]
        swept = set(map(key_of, Grid.of(composer, texts).swept))
        if ablate and "zero" in swept:
            raise ConfigError("ablate sweeps zero itself. Choose terms with ablate.terms=[a,b].")
        if "seed" in swept and "seeds" in first.typed:
            raise ConfigError("seeds and a sweep over seed say the same thing. Keep one.")
        if "seed" not in swept:
            count = cfg.settings.seeds
            if ablate and not count:
                count = _ablation_seeds(cfg, Grid.of(composer, texts))
            texts += _seed_overrides(first, cfg, count)

        out = choose_out(cfg.settings.out, "ablate" if ablate else "sweep")
        if first.files.choices["hydra/sweeper"] != "basic":
            if ablate:
                texts.append(_zero_sweep(cfg))
            return cls(out, Grid.of(composer, texts), first, jobs=[], baseline=None, cfg=cfg)
        grid = Grid.of(composer, texts)
        jobs = _jobs(composer, grid, first, ablate)
        names = list(dict.fromkeys(job.variant for job, _ in jobs))
        baseline = find_variant(cfg.settings.baseline, names)
        baseline_cfg = next(job_cfg for job, job_cfg in jobs if job.variant == baseline)
        return cls(out, grid, first, jobs, baseline, baseline_cfg)

    @property
    def variants(self) -> dict[str, RunConfig]:
        return {job.variant: cfg for job, cfg in self.jobs}


def _sweeper_overrides(first: Draft, texts: Sequence[str]) -> list[str]:
    """Return `hydra.sweeper.params` as overrides, apart from the keys that `texts` set."""
    params = first.hydra["sweeper"].get("params") or {}
    typed = set(map(key_of, texts))
    return [f"{key}={value}" for key, value in params.items() if key_of(key) not in typed]


def _ablation_seeds(cfg: RunConfig, grid: Grid) -> int:
    """Return the seeds with which any cell of an ablation's table could show an effect."""
    rivals = len(list(ablations_of(cfg))) - 1
    points = math.prod(map(len, grid.axes))
    return max(seeds_needed(points * rivals * most_comparisons(cfg)), LEAST_ABLATION_SEEDS)


def _zero_sweep(cfg: RunConfig) -> str:
    """Return an ablation as one swept override, for one of Hydra's optimising sweepers."""
    if any(cfg.settings.ablate.scales):
        raise ConfigError("ablate.scales needs Hydra's basic sweeper. Drop hydra/sweeper.")
    zeros = [ablated.overrides[0].removeprefix("zero=") for ablated in ablations_of(cfg)]
    return f"zero={','.join(zeros)}"


def _seed_overrides(first: Draft, cfg: RunConfig, count: int | None) -> list[str]:
    """Return the override that sweeps so many seeds, if any."""
    if not count:
        return []
    start = cfg.settings.seed if "seed" in first.typed else 0
    return [f"seed=range({start},{start + count})"]


def _jobs(
    composer: Composer, grid: Grid, first: Draft, ablate: bool
) -> list[tuple[JobId, RunConfig]]:
    """Return each job with its config, variant by variant.

    Hydra composes each variant once, and its seeds and ablations are changed copies of that.
    """
    cfgs: dict[tuple[str, ...], RunConfig] = {}
    jobs: dict[str, list[tuple[JobId, RunConfig]]] = {}
    overrides_by_name: dict[str, list[str]] = {}
    # A config that interpolates ${seed} must be composed again for each seed.
    reads_seed = "seed" in first.referenced
    for point in grid.points():
        variant_overrides = tuple(text for text in point if key_of(text) != "seed")
        if variant_overrides not in cfgs or reads_seed:
            texts = point if reads_seed else variant_overrides
            cfgs[variant_overrides] = composer.draft([*grid.common, *texts]).check()
        cfg = _with_seed_of(point, cfgs[variant_overrides])
        for job, job_cfg in _jobs_at_point(cfg, variant_overrides, ablate):
            if overrides_by_name.setdefault(job.variant, job.overrides) != job.overrides:
                raise ConfigError(
                    f"Two variants would both be called {job.variant}. Sweep them apart."
                )
            jobs.setdefault(job.variant, []).append((job, job_cfg))
    check_job_count(sum(map(len, jobs.values())))
    if ablate:
        *_, last_cfg = cfgs.values()
        _check_ablated_terms(last_cfg.settings.ablate.terms, cfgs.values())
    return [job for variant_jobs in jobs.values() for job in variant_jobs]


def _with_seed_of(point: Sequence[str], cfg: RunConfig) -> RunConfig:
    """Return the config with the seed that a point of the grid sweeps, once that is checked."""
    for text in point:
        if key_of(text) == "seed":
            checked = parse(_Seeded, {"seed": parse_override(text).value()})
            cfg = cfg.replace(seed=checked.seed)
    return cfg


def _jobs_at_point(
    cfg: RunConfig, overrides: Sequence[str], ablate: bool
) -> Iterator[tuple[JobId, RunConfig]]:
    """Yield the job of one point of the grid, or with `ablate` one for each of its ablations."""
    seed = cfg.settings.seed
    if not ablate:
        yield JobId(variant_name(overrides), seed, list(overrides)), cfg
        return
    for ablated in ablations_of(cfg):
        name = variant_name([*overrides, ablated.label])
        yield JobId(name, seed, [*overrides, *ablated.overrides]), ablated.cfg


def _check_ablated_terms(terms: Iterable[str], cfgs: Iterable[RunConfig]) -> None:
    """Refuse to ablate a term that has no weight in any of the configs."""
    active = {term for cfg in cfgs for term in cfg.reward.active}
    for term in terms:
        if term not in active:
            raise ConfigError(
                f"ablate.terms: no term '{term}' has a weight. {suggest(term, active)}"
            )


@dataclass(frozen=True)
class _Seeded(Settings):
    seed: Seed
