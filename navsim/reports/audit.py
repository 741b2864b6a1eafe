"""An audit's answer, table and page."""

from dataclasses import asdict
from pathlib import Path

from navsim.audits.audit import Audit
from navsim.audits.budget import Duration
from navsim.audits.proposals import weight_overrides
from navsim.audits.ranking import FRAGILITY
from navsim.reports.animation import Shown, replays_data
from navsim.reports.audit_record import AuditRecord, FixRecord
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
    lines = [f"Verdict: {audit.verdict}. That is, {VERDICTS[audit.verdict]}."]
    manners = [finding.message for finding in audit.findings if finding.kind == "manner"]
    manners = [] if audit.verdict == "loophole" else manners  # that matters more
    forecast = audit.forecast
    if not forecast:
        lines += manners[:1]
        if not audit.exact:
            lines.append(QUICK)
        return lines
    span = (
        ""
        if forecast.low is None
        else f" ({forecast.low:.0%} to {forecast.high:.0%} on other seeds)"
    )
    expected = f"Forecast: {forecast.success_rate:.0%} success{span}. {forecast.message}"
    leads = audit.verdict == "clear" and forecast.answer != "learns"  # `clear` alone would mislead
    return [*([expected, *lines] if leads else [*lines, expected]), *manners[:2]]


def fix_line(fix: FixRecord) -> str:
    return f"{fix.summary} (then {fix.verdict}; forecast {fix.forecast.success_rate:.0%} success)"


def duration_line(duration: Duration, full_steps: int | None) -> str:
    """`full_steps` is the budget that a quicker environment would get."""
    cut = (
        f", in place of {full_steps:,} (set steps for more)" if duration.steps != full_steps else ""
    )
    fixes = duration.round_of_fixes
    return (
        f"The environment takes about {float(f'{duration.steps_per_second:.2g}'):,g} steps a "
        f"second. Each policy gets {duration.steps:,} steps{cut}. "
        f"The verdict will take about {_roughly(duration.verdict)}"
        + (f", and each round of fixes {_roughly(fixes)}." if fixes else ".")
    )


def audit_table(audit: AuditRecord) -> Table:
    rows = [
        [name, number(b.discounted_return), f"{b.success_rate:.0%}", b.description]
        for name, b in audit.behaviours.items()
    ]
    solved = f"the {audit.solved_starts} of {audit.starts} episodes that were solved"
    counted = f"{solved}. The reference policy is {audit.yardstick}"
    counted = counted if audit.yardstick else "all episodes"
    notes = [
        "Returns are exact, by value iteration."
        if audit.exact
        else f"Played in sim={audit.sim}; means over {counted}.",
        "At gamma=1, returns are counted up to the time limit."
        if audit.gamma == 1
        else f"Discounted with gamma={audit.gamma:g}, and continued past a time-out.",
        "The search gives a lower bound: a longer one may find more." if audit.searched else "",
    ]
    columns = ["behaviour", "return", "success", "the robot would"]
    return Table("What was tried", columns, rows, words=(0, 3), note=" ".join(notes).strip())


def write_audit_page(folder: Path, record: AuditRecord, audit: Audit) -> Path:
    cfg = audit.cfg
    episodes = audit.episodes()
    command = Command.load(folder)
    assert command
    findings = [
        {
            "severity": finding.severity,
            "message": finding.message,
            "fixes": [
                {"text": fix_line(f), "command": command.to_train(f.overrides, ["audit"])}
                for f in finding.mends
            ],
        }
        for finding in record.findings
    ]
    picture = RewardMap.of(cfg, next(iter(episodes.values())), cfg.last_step)
    if picture:
        picture.save(folder)
    shown = [
        Shown(name, Replay.of(cfg.task, episode), record.gamma)
        for name, episode in episodes.items()
    ]
    answer = audit_answer(record)
    return write_page(
        folder,
        title=f"Audit: {folder.absolute().name}",
        subtitle=f"{record.task}, on {record.starts} validation episodes in {record.sim}.",
        command=str(command),
        answer=answer,
        warnings=[PARTIAL, *record.warnings] if record.partial else record.warnings,
        findings=[
            finding for finding in findings if finding["fixes"] or finding["message"] not in answer
        ],
        ranking={
            "table": asdict(audit_table(record)),
            "command": command.to_train(without=["audit"]),
            "overrides": {term: weight_overrides(cfg, term) for term in record.weights},
            "zero": cfg.settings.zero,
            "weights": record.weights,
            "behaviours": {name: asdict(each) for name, each in record.behaviours.items()},
            "reference": record.yardstick,
            "verdict": record.verdict,
            "fragility": FRAGILITY,
        },
        sideBySide=len(shown) > 1 and "The reference policy and a rival, from one initial state",
        **replays_data(shown, picture),
    )


def _roughly(seconds: float) -> str:
    if seconds >= 90:
        return f"{seconds / 60:.0f} minutes"
    return f"{max(round(seconds, -1), 10):.0f} seconds"
