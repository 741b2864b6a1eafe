"""result.json: how a training or an evaluation came out."""

from dataclasses import dataclass
from typing import Any

from navsim.agents.summary import EvalSummary
from navsim.common.records import Record


@dataclass(frozen=True)
class BestPolicy:
    """Where validation success was highest."""

    steps: int
    success_rate: float
    episodes: int
    sim: str


@dataclass(frozen=True)
class QuickVerdict:
    verdict: str


@dataclass(frozen=True, kw_only=True)
class RunResult(Record):
    task: str
    sim: str
    seed: int
    steps: int
    seconds: float
    resumed: bool
    checkpoint: str  # last or best
    eval: EvalSummary
    eval_in_training_sim: EvalSummary | None = None  # where the two simulators differ
    success_auc: float | None
    # An evaluation of a saved run has None for the next four.
    validation_success_rate: float | None
    best: BestPolicy | None
    audit: QuickVerdict | None
    wandb: dict[str, Any] | None  # the tracker's record
    unreported_success: str = ""  # in a sweep's job, why its 0% may mean nothing
    warnings: list[str]
