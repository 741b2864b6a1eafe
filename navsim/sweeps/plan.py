"""From overrides to the variants and the jobs of a sweep."""

from collections.abc import Iterator, Sequence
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
from navsim.sweeps.grid import Grid, check_job_count
from navsim.sweeps.naming import JobId, find_variant, variant_name

ABLATION_SEEDS = 5


@dataclass(frozen=True)
class SweepPlan:
    out: Path
    grid: Grid
    first: Draft  # of the grid's first point
    jobs: list[tuple[JobId, RunConfig]]  # none, if an optimising sweeper chooses them
    baseline: str | None
    cfg: RunConfig  # the baseline's

    @classmethod
    def of(cls, composer: Composer, texts: Sequence[str], ablate: bool = False) -> Self:
        first = composer.draft(Grid.of(composer, texts).first)
        cfg = first.check()
        params = first.hydra["sweeper"].get("params") or {}
        given = set(map(key_of, texts))
        texts = [*texts, *(f"{key}={v}" for key, v in params.items() if key_of(key) not in given)]
        swept = set(map(key_of, Grid.of(composer, texts).swept))
        if ablate and "zero" in swept:
            raise ConfigError("ablate sweeps zero itself. Choose terms with ablate.terms=[a,b].")
        if "seed" in swept and "seeds" in first.typed:
            raise ConfigError("seeds and a sweep over seed say the same thing. Keep one.")
        if "seed" not in swept and (count := cfg.settings.seeds or ABLATION_SEEDS * ablate):
            start = cfg.settings.seed if "seed" in first.typed else 0
            texts.append(f"seed=range({start},{start + count})")

        out = choose_out(cfg.settings.out, "ablate" if ablate else "sweep")
        if first.files.choices["hydra/sweeper"] != "basic":
            zeros = [_zero(variant) for _, variant in _ablations(cfg)] if ablate else []
            more = [f"zero={','.join(zeros)}"] if zeros else []
            return cls(out, Grid.of(composer, [*texts, *more]), first, [], None, cfg)
        grid = Grid.of(composer, texts)
        jobs = _jobs(composer, grid, first, ablate)
        baseline = find_variant(
            cfg.settings.baseline, list(dict.fromkeys(j.variant for j, _ in jobs))
        )
        return cls(
            out, grid, first, jobs, baseline, next(r for j, r in jobs if j.variant == baseline)
        )

    @property
    def variants(self) -> dict[str, RunConfig]:
        return {job.variant: cfg for job, cfg in self.jobs}


def _jobs(
    composer: Composer, grid: Grid, first: Draft, ablate: bool
) -> list[tuple[JobId, RunConfig]]:
    """Hydra composes each point of the grid once. Its seeds and ablations are changed copies."""
    cfgs: dict[tuple[str, ...], RunConfig] = {}
    jobs: dict[str, list[tuple[JobId, RunConfig]]] = {}
    reads_seed = "seed" in first.referenced
    for point in grid.points():
        variant_overrides = tuple(text for text in point if key_of(text) != "seed")
        if variant_overrides not in cfgs or reads_seed:
            cfgs[variant_overrides] = composer.draft(
                [*grid.common, *(point if reads_seed else variant_overrides)]
            ).check()
        cfg = cfgs[variant_overrides]
        for text in set(point) - set(variant_overrides):
            cfg = cfg.replace(seed=parse(_Seeded, {"seed": parse_override(text).value()}).seed)
        for label, variant in _ablations(cfg) if ablate else [("", cfg)]:
            name = variant_name([*variant_overrides, label] if label else variant_overrides)
            overrides = (
                [*variant_overrides, f"zero={_zero(variant)}"] if label else list(variant_overrides)
            )
            job = JobId(name, cfg.settings.seed, overrides)
            if any(other.overrides != job.overrides for other, _ in jobs.get(name, [])[:1]):
                raise ConfigError(f"Two variants would both be called {name}. Sweep them apart.")
            jobs.setdefault(name, []).append((job, variant))
    check_job_count(sum(map(len, jobs.values())))
    active = {term for each in cfgs.values() for term in each.reward.active}
    for term in cfg.settings.ablate.terms if ablate else ():
        if term not in active:
            raise ConfigError(
                f"ablate.terms: no term '{term}' has a weight. {suggest(term, active)}"
            )
    return [job for its in jobs.values() for job in its]


def _ablations(cfg: RunConfig) -> Iterator[tuple[str, RunConfig]]:
    settings = cfg.settings.ablate
    active = cfg.reward.active
    if settings.keep_one and len(active) == 1:
        raise ConfigError("The reward has one term, so keeping one changes nothing. Drop keep_one.")
    yield "full", cfg
    for term in dict.fromkeys(term for term in settings.terms or active if term in active):
        others = [other for other in active if other != term]
        if settings.keep_one:
            yield f"only_{term}", cfg.without(others)
        else:
            yield f"no_{term}", cfg.without([term])


def _zero(cfg: RunConfig) -> str:
    return f"[{','.join(cfg.settings.zero)}]"


@dataclass(frozen=True)
class _Seeded(Settings):
    seed: Seed
