"""Overrides that close a finding. Each is checked by auditing again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Literal

from navsim.audit.findings import Finding, Mend, rival_findings
from navsim.audit.plays import Play
from navsim.audit.verdict import Standings
from navsim.config.recipe import Recipe
from navsim.config.tree import flatten

Reaudit = Callable[[tuple[str, ...]], Standings]
Proposal = tuple[str, list[str]]  # a summary and its overrides

RANKS = ("clear", "fragile", "loophole", "unknown")
RAISED, LOWERED = (1.1, 1.4, 1.8, 2.5, 4), (0.9, 0.7, 0.5, 0.25, 0)  # times the break-even


def with_mends(standings: Standings, recipe: Recipe, reaudit: Reaudit) -> list[Finding]:
    """The findings on rivals. A mend that closes several is offered for each."""
    findings: list[Finding] = []
    for finding in rival_findings(standings):
        earlier = [mend for other in findings for mend in other.mends]
        mends = _mends(finding, earlier, standings, recipe, reaudit) if finding.break_even else []
        findings.append(replace(finding, mends=mends))
    return findings


def _mends(
    finding: Finding, earlier: list[Mend], standings: Standings, recipe: Recipe, reaudit: Reaudit
) -> list[Mend]:
    play = next(play for play in standings.plays if play.name == finding.behaviour)
    sources: dict[Literal["cause", "weight"], Iterator[Proposal]] = {
        "cause": _remove_cause(finding, recipe),
        "weight": _move_weight(finding, standings, play, recipe),
    }
    mends = []
    for kind, proposals in sources.items():
        tried = [(mend.summary, mend.overrides) for mend in earlier if mend.kind == kind]
        for summary, overrides in chain(tried, proposals):
            again = reaudit(tuple(overrides))
            if _closes(finding, play.family, again):
                mends.append(Mend(kind, summary, overrides, again.verdict))
                break
    return mends


def _closes(finding: Finding, family: str, again: Standings) -> bool:
    if again.yardstick is None:
        return False
    kin = [play for play in again.plays if play.family == family]
    if finding.kind == "fragile":
        return again.verdict != "loophole" and not any(map(again.tipping_term, kin))
    return not any(map(again.out_earns, kin))


def _remove_cause(finding: Finding, recipe: Recipe) -> Iterator[Proposal]:
    entries, terms = recipe.table.terms, recipe.manager().terms
    for term in finding.terms:
        if getattr(terms[term], "once", None) is False:
            yield f"pay {term} only once", [f"rewards.terms.{term}.once=true"]
    shaping = recipe.task.shaping
    if shaping and finding.terms:
        dropped = [text for term in finding.terms for text in _set_weight(recipe, term, 0)]
        names = " and ".join(finding.terms)
        if any(e.type == shaping["type"] and e.ever_pays for e in entries.values()):
            yield f"drop {names}", dropped
        elif "shaping" not in entries:
            node = ",".join(f"{key}:{value}" for key, value in shaping.items())
            added = f"+rewards.terms.shaping={{{node}}}"
            yield f"replace {names} with {shaping['type']} shaping", [*dropped, added]


def _move_weight(
    finding: Finding, standings: Standings, play: Play, recipe: Recipe
) -> Iterator[Proposal]:
    """Round values past a break-even, by the verdict that they promise and then by their size."""
    options = []
    for term, even in finding.break_even.items():
        weight = standings.weights[term]
        if not weight:
            continue
        helps_rival = standings.gains(play)[term] > 0
        for factor in LOWERED if helps_rival else RAISED:
            value = float(f"{even * factor:.2g}") + 0.0
            moved = Standings(standings.plays, {**standings.weights, term: value})
            if value * weight >= 0 and _closes(finding, play.family, moved):
                change = max(value / weight, weight / value) if value else float("inf")
                options.append((RANKS.index(moved.verdict), change, term, value))
    for _, _, term, value in sorted(options)[:3]:
        summary = f"set {term} to {value:g}, where {finding.break_even[term]:.4g} breaks even"
        yield summary, _set_weight(recipe, term, value)


def _set_weight(recipe: Recipe, term: str, value: float) -> list[str]:
    """In the user's own spelling, since a command line may not have both."""
    key = f"terms.{term}.weight"
    if f"rewards.{key}" not in flatten(recipe.typed):
        key = next((name for name, long in recipe.aliases.items() if f"terms.{long}" == key), key)
    unscheduled = (
        [f"rewards.terms.{term}.schedule=null"] if recipe.table.terms[term].schedule else []
    )
    return [f"rewards.{key}={value:.10g}", *unscheduled]
