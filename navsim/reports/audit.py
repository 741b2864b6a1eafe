"""An audit's answer, table and page."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from navsim.reports.animation import replay_data, within_budget
from navsim.reports.formatting import Data, Table, number
from navsim.reports.page import write_page
from navsim.runs.replays import Replay

VERDICTS = {
    "loophole": "a behaviour that does not succeed out-earns doing the job",
    "fragile": "doing the job pays best, but would not if one weight moved by 25% or less",
    "clear": "no loophole was found among the behaviours tried",
    "unknown": "what was tried cannot settle it",
}
QUICK = (
    "This was the quick audit. Its scripts ignore the reward, so it may miss a loophole, or blame "
    "one on a poor yardstick. Without audit.search=false it trains policies, and offers mends."
)
PARTIAL = (
    "This audit is partial: it has not finished testing fixes. If it is no longer running, "
    "the same command with the same out resumes it."
)


def audit_answer(audit: Data) -> list[str]:
    lines = [f"Verdict: {audit['verdict']}. That is, {VERDICTS[audit['verdict']]}."]
    if forecast := audit["forecast"]:
        return [*lines, f"Forecast: {forecast['success_rate']:.0%} success. {forecast['message']}"]
    return lines if audit["exact"] else [*lines, QUICK]


def mend_line(mend: Data) -> str:
    forecast = f"forecast {mend['forecast']['success_rate']:.0%} success"
    return f"{mend['summary']} (then {mend['verdict']}; {forecast})"


def audit_table(audit: Data) -> Table:
    rows = [
        [name, number(b["discounted_return"]), f"{b['success_rate']:.0%}", b["description"]]
        for name, b in audit["behaviours"].items()
    ]
    solved = f"the {audit['solved_starts']} of {audit['starts']} starts"
    yardstick = f"{solved} that were solved. The yardstick is {audit['yardstick']}"
    counted = yardstick if audit["yardstick"] else "all starts"
    notes = [
        "Returns are exact, by value iteration."
        if audit["exact"]
        else f"Played in sim={audit['sim']}; means over {counted}.",
        "At gamma=1, returns are counted up to the time limit."
        if audit["gamma"] == 1
        else f"Discounted with gamma={audit['gamma']:g}; a time-out does not end the income.",
        "The search gives a lower bound: a longer one may find more." * audit["searched"],
    ]
    columns = ["behaviour", "return", "success", "the robot would"]
    return Table("What was tried", columns, rows, words=(0, 3), note=" ".join(notes).strip())


def write_audit_page(
    folder: Path,
    audit: Data,
    replays: Mapping[str, Replay],
    overrides: Mapping[str, list[str]],
    zero: Sequence[str],
) -> Path:
    """`overrides` set each weight, once its value is added to the first, unless it is in `zero`."""
    findings = [
        {
            **finding,
            "mends": [
                {"text": mend_line(m), "command": shlex.join(m["overrides"])}
                for m in finding["mends"]
            ],
        }
        for finding in audit["findings"]
    ]
    return write_page(
        folder,
        title=f"Audit: {audit['task']}",
        subtitle=", ".join(f"{term} {weight:g}" for term, weight in audit["weights"].items()),
        answer=[*audit_answer(audit), *[PARTIAL] * audit["partial"], *audit["warnings"]],
        findings=findings,
        tables=[],
        ranking={
            "table": asdict(audit_table(audit)),
            "overrides": overrides,
            "zero": zero,
            **{key: audit[key] for key in ("weights", "behaviours", "yardstick")},
        },
        replays=within_budget(replay_data(n, r, audit["gamma"]) for n, r in replays.items()),
        sideBySide=len(replays) > 1 and "The honest episode, and a rival from the same start",
    )
