"""An audit's answer and table."""

from navsim.audits.budget import Duration
from navsim.reports.audit_record import AuditRecord, FixRecord, ForecastRecord
from navsim.reports.formatting import Table, number, roughly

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
    time = roughly(duration.verdict)
    if duration.round_of_fixes:
        time += f", and each round of fixes {roughly(duration.round_of_fixes)}"
    return (
        f"The environment takes about {speed:,g} steps a second. Each policy gets {budget}. "
        f"The verdict will take about {time}."
    )


def audit_table(audit: AuditRecord) -> Table:
    rows = [
        [name, number(b.discounted_return), f"{b.success_rate:.0%}", b.description]
        for name, b in audit.behaviours.items()
    ]
    columns = ["behaviour", return_name(audit), "success", "the robot would"]
    return Table("What was tried", columns, rows, words=(0, 3), note=_returns_note(audit))


def return_name(audit: AuditRecord) -> str:
    return "return" if audit.gamma == 1 else "discounted return"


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
