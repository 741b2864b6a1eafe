"""An audit's answer, table and page."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from navsim.audits.audit import Audit
from navsim.audits.budget import Duration
from navsim.audits.proposals import weight_overrides
from navsim.audits.ranking import FRAGILITY
from navsim.config.run_config import RunConfig
from navsim.reports.animation import Shown, replays_data
from navsim.reports.audit_record import AuditRecord, FindingRecord, FixRecord, ForecastRecord
from navsim.reports.formatting import Table, number
from navsim.reports.page import write_page
from navsim.runs.reward_map import RewardMap
from navsim.storage.command import Command
from navsim.storage.replays import Replay

VERDICTS = {
    "loophole": "a behaviour that does not succeed returns more than solving the task",
    "fragile": "solving the task returns most, but would not if one weight moved by 25% or less",
    "clear": "no loophole was found among the behaviours tried",
    "unknown": "what was tried cannot settle it",
}
QUICK = (
    "This was the quick audit. Its scripts ignore the reward, so it may miss a loophole, or see "
    "one only because its reference policy is poor. Without audit.search=false it trains "
    "policies, and suggests fixes."
)
PARTIAL = (
    "This audit is partial: it has not finished testing fixes. If it is no longer running, "
    "the same command with the same out resumes it."
)


def audit_answer(audit: AuditRecord) -> list[str]:
    verdict = f"Verdict: {audit.verdict}. That is, {VERDICTS[audit.verdict]}."
    manners = []
    if audit.verdict != "loophole":  # a loophole matters more
        manners = [finding.message for finding in audit.findings if finding.kind == "manner"]
    forecast = audit.forecast
    if not forecast:
        lines = [verdict, *manners[:1]]
        if not audit.exact:
            lines.append(QUICK)
        return lines
    if audit.verdict == "clear" and forecast.answer != "learns":  # `clear` alone would mislead
        return [_forecast_line(forecast), verdict, *manners[:2]]
    return [verdict, _forecast_line(forecast), *manners[:2]]


def _forecast_line(forecast: ForecastRecord) -> str:
    success = f"{forecast.success_rate:.0%} success"
    if forecast.low is not None:
        success += f" ({forecast.low:.0%} to {forecast.high:.0%} on other seeds)"
    return f"Forecast: {success}. {forecast.message}"


def fix_line(fix: FixRecord) -> str:
    return f"{fix.summary} (then {fix.verdict}; forecast {fix.forecast.success_rate:.0%} success)"


def duration_line(duration: Duration, full_steps: int | None) -> str:
    """Say how long the audit will take. `full_steps` is what a quicker environment would get."""
    speed = float(f"{duration.steps_per_second:.2g}")
    budget = f"{duration.steps:,} steps"
    if duration.steps != full_steps:
        budget += f", in place of {full_steps:,} (set steps for more)"
    time = _roughly(duration.verdict)
    if duration.round_of_fixes:
        time += f", and each round of fixes {_roughly(duration.round_of_fixes)}"
    return (
        f"The environment takes about {speed:,g} steps a second. Each policy gets {budget}. "
        f"The verdict will take about {time}."
    )


def audit_table(audit: AuditRecord) -> Table:
    rows = [
        [name, number(b.discounted_return), f"{b.success_rate:.0%}", b.description]
        for name, b in audit.behaviours.items()
    ]
    columns = ["behaviour", "return", "success", "the robot would"]
    return Table("What was tried", columns, rows, words=(0, 3), note=_returns_note(audit))


def _returns_note(audit: AuditRecord) -> str:
    """Say how the returns in the audit's table were measured."""
    if audit.exact:
        notes = ["Returns are exact, by value iteration."]
    elif audit.yardstick:
        notes = [
            f"Played in sim={audit.sim}; means over the {audit.solved_starts} of {audit.starts} "
            f"episodes that were solved. The reference policy is {audit.yardstick}."
        ]
    else:
        notes = [f"Played in sim={audit.sim}; means over all episodes."]
    if audit.gamma == 1:
        notes.append("At gamma=1, returns are counted up to the time limit.")
    else:
        notes.append(f"Discounted with gamma={audit.gamma:g}, and continued past a time-out.")
    if audit.searched:
        notes.append("The search gives a lower bound: a longer one may find more.")
    return " ".join(notes)


def write_audit_page(folder: Path, record: AuditRecord, audit: Audit) -> Path:
    """Write the audit's page and its reward map. Return the page's path."""
    cfg = audit.cfg
    episodes = audit.episodes()
    command = Command.load(folder)
    assert command
    reward_map = RewardMap.of(cfg, next(iter(episodes.values())), cfg.last_step)
    if reward_map:
        reward_map.save(folder)
    shown = [
        Shown(name, Replay.of(cfg.task, episode), record.gamma)
        for name, episode in episodes.items()
    ]
    answer = audit_answer(record)
    side_by_side = "The reference policy and a rival, from one initial state"
    return write_page(
        folder,
        title=f"Audit: {folder.absolute().name}",
        subtitle=f"{record.task}, on {record.starts} validation episodes in {record.sim}.",
        command=str(command),
        answer=answer,
        warnings=[PARTIAL, *record.warnings] if record.partial else record.warnings,
        findings=[
            _finding_data(finding, command)
            for finding in record.findings
            if finding.mends or finding.message not in answer
        ],
        ranking=_ranking_data(record, cfg, command),
        sideBySide=side_by_side if len(shown) > 1 else False,
        **replays_data(shown, reward_map),
    )


def _finding_data(finding: FindingRecord, command: Command) -> dict[str, Any]:
    fixes = [
        {"text": fix_line(fix), "command": command.to_train(fix.overrides, without=["audit"])}
        for fix in finding.mends
    ]
    return {"severity": finding.severity, "message": finding.message, "fixes": fixes}


def _ranking_data(record: AuditRecord, cfg: RunConfig, command: Command) -> dict[str, Any]:
    """Return what the page's sliders need to rank the behaviours under other weights."""
    return {
        "table": asdict(audit_table(record)),
        "command": command.to_train(without=["audit"]),
        "overrides": {term: weight_overrides(cfg, term) for term in record.weights},
        "zero": cfg.settings.zero,
        "weights": record.weights,
        "behaviours": {name: asdict(behaviour) for name, behaviour in record.behaviours.items()},
        "reference": record.yardstick,
        "verdict": record.verdict,
        "fragility": FRAGILITY,
    }


def _roughly(seconds: float) -> str:
    if seconds >= 90:
        return f"{seconds / 60:.0f} minutes"
    return f"{max(round(seconds, -1), 10):.0f} seconds"
