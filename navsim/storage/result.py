"""result.json: how a training or an evaluation came out."""

from dataclasses import dataclass, field
from typing import Any

from navsim.agents.intervals import Estimate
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
    verdict: str  # with the trained policy among the behaviours, where that was checked
    withdrawn: str | None = None  # the verdict before training, if that policy refutes it


@dataclass(frozen=True)
class MannerResult:
    """Something remarkable in how a behaviour succeeds."""

    name: str
    text: str  # completes "The robot would ..."
    behaviour: str
    count: int
    episodes: int  # in which it succeeded
    favouring: list[str]  # terms
    allowing: list[str]  # which reward it as they do a plain success
    objecting: list[str]
    cure: str = ""  # an override


@dataclass(frozen=True)
class CostResult:
    """The term that training added for a requirement."""

    term: str
    formula: str
    weight: float  # the last
    is_at_bound: bool
    best_margin: float | None  # in validation, of a policy that kept its success
    pulled_against: list[str]  # what tended to get worse in validation as this got better


@dataclass(frozen=True)
class RequirementResult:
    text: str
    value: float | None  # of what it compares with a number, if that is one thing
    met: bool
    low: float | None  # the value's 95% interval over the episodes
    high: float | None
    is_close: bool  # that interval includes the threshold
    gave_up: bool  # it holds, but for a policy that mostly fails the task
    metrics: dict[str, Estimate]  # those that it reads, and that some episode had
    cost: CostResult | None = None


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
    influence: dict[str, float] = field(default_factory=dict)  # each term's, over the training
    # An evaluation of a saved run has None for the next four.
    validation_success_rate: float | None
    best: BestPolicy | None
    audit: QuickVerdict | None
    wandb: dict[str, Any] | None  # the tracker's record
    unreported_success: str = ""  # in a sweep's job, why its 0% may mean nothing
    manners: list[MannerResult] = field(default_factory=list)
    chosen_at: int | None = None  # under `require`, the step of its policy, if not the last
    requirements: list[RequirementResult] = field(default_factory=list)
    warnings: list[str]
