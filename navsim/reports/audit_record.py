"""audit.json: an audit's result, with its messages."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from navsim.audits.audit import Audit
from navsim.audits.fixes import Fix
from navsim.audits.forecast import Answer, Forecast
from navsim.audits.ranking import Verdict
from navsim.common.files import read_json
from navsim.common.records import Record
from navsim.reports.findings import (
    failed_fixes_message,
    finding_message,
    forecast_message,
    proposal_summary,
)
from navsim.storage.migrations import migrated_audit

FAILED_FIXES = "failed_mends"  # the kind of the note on them


@dataclass(frozen=True)
class ForecastRecord:
    answer: Answer
    message: str
    success_rate: float
    outcomes: dict[str, float]
    success_by_seed: list[float]
    steps: int
    terms: list[str]
    low: float | None = None  # of the range for other seeds. An older audit has none
    high: float | None = None

    @classmethod
    def of(cls, forecast: Forecast) -> Self:
        low, high = forecast.bounds
        return cls(
            answer=forecast.answer,
            message=forecast_message(forecast),
            success_rate=forecast.success_rate,
            outcomes=forecast.outcomes,
            success_by_seed=forecast.success_by_seed,
            steps=forecast.steps,
            terms=forecast.terms,
            low=low,
            high=high,
        )


@dataclass(frozen=True)
class FixRecord:
    kind: Literal["cause", "weight"]
    summary: str
    overrides: list[str]
    verdict: Verdict
    forecast: ForecastRecord

    @classmethod
    def of(cls, fix: Fix) -> Self:
        proposal = fix.proposal
        moves_only_weights = all(
            change.kind in ("raise", "set", "cut") for change in proposal.changes
        )
        return cls(
            kind="weight" if moves_only_weights else "cause",
            summary=proposal_summary(proposal),
            overrides=proposal.overrides,
            verdict=fix.verdict,
            forecast=ForecastRecord.of(fix.forecast),
        )


@dataclass(frozen=True)
class FindingRecord:
    kind: str
    severity: str
    message: str
    terms: list[str]
    behaviour: str | None
    break_even: dict[str, float]
    mends: list[FixRecord]  # each closes every finding, and stands with the first


@dataclass(frozen=True)
class BehaviourRecord:
    description: str
    discounted_return: float
    success_rate: float
    terms: dict[str, float]
    raw: dict[str, float]
    is_rival: bool
    intent: str = ""  # what a script was meant to do


@dataclass(frozen=True)
class AuditRecord(Record):
    verdict: Verdict
    task: str
    sim: str
    gamma: float
    starts: int  # the episodes that each behaviour played
    solved_starts: int
    exact: bool
    searched: bool
    yardstick: str | None  # the reference policy
    weights: dict[str, float]
    forecast: ForecastRecord | None
    findings: list[FindingRecord]
    behaviours: dict[str, BehaviourRecord]
    warnings: list[str]
    partial: bool  # its fixes are yet to be tested

    @classmethod
    def of(cls, audit: Audit, warnings: list[str], partial: bool = False) -> Self:
        ranking = audit.ranking
        cfg = audit.cfg
        return cls(
            verdict=ranking.verdict,
            task=cfg.task_name,
            sim=cfg.audit_sim,
            gamma=cfg.settings.gamma,
            starts=len(ranking.solved),
            solved_starts=int(ranking.solved.sum()) if ranking.reference else 0,
            exact=ranking.is_exact,
            searched=any(candidate.role == "search_shy" for candidate in ranking.candidates),
            yardstick=ranking.reference.family if ranking.reference else None,
            weights=dict(ranking.weights),
            forecast=ForecastRecord.of(audit.forecast) if audit.forecast else None,
            findings=_findings(audit),
            behaviours=_behaviours(audit),
            warnings=warnings,
            partial=partial,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / "audit.json"
        return cls.from_json(migrated_audit(read_json(path)), path)


def _findings(audit: Audit) -> list[FindingRecord]:
    """Return the findings, with the fixes under the first, and a note on fixes that failed."""
    fixes = [FixRecord.of(fix) for fix in audit.fixes or ()]
    records = [
        FindingRecord(
            kind=finding.kind,
            severity=finding.severity,
            message=finding_message(finding, audit.ranking),
            terms=finding.terms,
            behaviour=finding.candidate.family if finding.candidate else None,
            break_even=finding.break_even,
            mends=fixes if index == 0 else [],
        )
        for index, finding in enumerate(audit.findings)
    ]
    if audit.failed_fixes or audit.fixes == []:
        note = FindingRecord(
            kind=FAILED_FIXES,
            severity="note",
            message=failed_fixes_message(audit.failed_fixes, audit.ruled_out),
            terms=[],
            behaviour=None,
            break_even={},
            mends=[],
        )
        records.append(note)
    return records


def _behaviours(audit: Audit) -> dict[str, BehaviourRecord]:
    """Return the record of each behaviour that the audit played."""
    ranking = audit.ranking
    played = {candidate.name: candidate for candidate in ranking.candidates}
    return {
        candidate.family: BehaviourRecord(
            description=candidate.description,
            discounted_return=ranking.total_return(candidate),
            success_rate=float(played.get(candidate.name, candidate).successes.mean()),
            terms=ranking.term_returns(candidate),
            raw=ranking.raw(candidate),
            is_rival=ranking.success_rate(candidate) < 0.5 or candidate in ranking.rivals,
            intent=candidate.intent,
        )
        for candidate in sorted(audit.shown(), key=ranking.total_return, reverse=True)
    }
