"""The typed settings. conf/navsim.yaml holds the defaults and says what each key does."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from navsim.common.registry import check_name
from navsim.common.settings import NonNegative, Positive, Settings, Share
from navsim.env.recording import ScoreSettings
from navsim.env.settings import CurriculumSettings, MetricSettings

MAX_AUDIT_EPISODES = 64
MAX_PYBULLET_ENVS = 256  # a PyBullet client takes about 35 MB
MAX_JOBS = 1000
MAX_EPISODES = 100_000

Seed = Annotated[int, Field(ge=0, lt=2**32)]


@dataclass(frozen=True)
class EvalSettings(Settings):
    episodes: Annotated[int, Field(ge=1, le=MAX_EPISODES)]
    sim: str | None
    split: Literal["test", "validation"]
    video: bool
    gui: bool
    num_envs: Annotated[int, Field(ge=1, le=16_384)] | None = None
    checkpoint: Literal["last", "best"] = "last"


@dataclass(frozen=True)
class AuditSettings(Settings):
    enabled: bool
    search: bool
    scripts: bool
    starts: Annotated[int, Field(ge=1, le=MAX_AUDIT_EPISODES)] | None
    sim: str | None
    solve: str | None = None
    mends: bool = True
    seconds: Positive | None = 150


@dataclass(frozen=True)
class AblateSettings(Settings):
    terms: tuple[str, ...]
    keep_one: bool
    scales: Annotated[tuple[NonNegative, ...], Field(min_length=1)] = (0.0,)

    def __post_init__(self) -> None:
        if 1 in self.scales:
            raise ValueError("a scale of 1 is the full reward, which is always trained. Drop it.")
        if self.keep_one and any(self.scales):
            raise ValueError("keep_one leaves the kept term's weight as it is. Drop scales.")


@dataclass(frozen=True)
class TuneSettings(Settings):
    require: str | None = None
    minimize: str | None = None
    maximize: str | None = None
    trials: Annotated[int, Field(ge=1, le=500)] = 32
    seeds: Annotated[int, Field(ge=1, le=100)] = 5
    space: dict[str, dict[str, Any]] | None = None
    sampler: Literal["gp", "random"] = "gp"

    def __post_init__(self) -> None:
        if self.minimize and self.maximize:
            raise ValueError("a search has one objective. Put the other in tune.require.")


@dataclass(frozen=True)
class WandbSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str | None
    entity: str | None
    name: str | None = None
    group: str | None = None
    tags: tuple[Annotated[str, Field(min_length=1, max_length=64)], ...] = ()
    notes: str | None = None
    log_model: bool = False

    def __post_init__(self) -> None:
        # An offline run would take a bad name, and fail only when it is synced.
        if self.project is not None and not re.fullmatch(r"[^/\\#?%:]{1,128}", self.project):
            raise ValueError(r"project takes 1 to 128 characters, and none of / \ # ? % :")


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """The settings of a run, beside its task, its reward and its learner."""

    sim: str
    zero: tuple[str, ...]
    seed: Seed
    steps: Annotated[int, Field(ge=1, le=10**10)] | None
    num_envs: Annotated[int, Field(ge=1, le=16_384)]
    gamma: Share
    device: str
    workers: Annotated[int, Field(ge=1, le=256)] | None
    plugins: tuple[str, ...]
    out: str | None
    init: str | None = None
    metrics: dict[str, MetricSettings] = field(default_factory=dict)
    curriculum: dict[str, CurriculumSettings] = field(default_factory=dict)
    require: str | None = None
    require_steps: Annotated[int, Field(ge=1, le=10**11)] | None = None
    policies: dict[str, dict[str, Any]] = field(default_factory=dict)
    seeds: Annotated[int, Field(ge=1, le=MAX_JOBS)] | None
    baseline: str | None
    compare: str | tuple[str, ...] | None
    ablate: AblateSettings
    eval: EvalSettings
    audit: AuditSettings
    tune: TuneSettings = field(default_factory=TuneSettings)
    score: ScoreSettings = field(default_factory=ScoreSettings)
    wandb: WandbSettings

    def __post_init__(self) -> None:
        for what, names in (("metric", self.metrics), ("curriculum", self.curriculum)):
            for name in names:
                check_name(name, what)
        if self.sim == "pybullet" and self.num_envs > MAX_PYBULLET_ENVS:
            raise ValueError(
                f"num_envs is at most {MAX_PYBULLET_ENVS} in PyBullet. Lower it, or use sim=fast."
            )
