"""Overrides that close a finding. Each is checked by auditing again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from navsim.audits.findings import Finding, Mend, rival_findings
from navsim.audits.ranking import Ranking
from navsim.audits.trials import Trial
from navsim.config.recipe import Recipe

Rank = Callable[[Recipe], Ranking]

RANKS = ("clear", "fragile", "loophole", "unknown")
RAISED, LOWERED = (1.1, 1.4, 1.8, 2.5, 4), (0.9, 0.7, 0.5, 0.25, 0)  # times the break-even


@dataclass(frozen=True)
class Proposal:
    kind: Literal["cause", "weight"]
    summary: str
    recipe: Recipe  # the mended one
    overrides: list[str]  # which make it from the audited one


def with_mends(ranking: Ranking, recipe: Recipe, rank: Rank) -> list[Finding]:
    """The findings on rivals. A mend that closes several is offered for each."""
    offered: list[Proposal] = []

    def mends(finding: Finding) -> Iterator[Mend]:
        trial = next(trial for trial in ranking.trials if trial.name == finding.behaviour)
        causes, weights = (
            _remove_cause(finding, recipe),
            _move_weight(finding, ranking, trial, recipe),
        )
        for kind, proposals in (("cause", causes), ("weight", weights)):
            for proposal in chain([p for p in offered if p.kind == kind], proposals):
                if _closes(finding, trial.family, again := rank(proposal.recipe)):
                    offered.append(proposal)
                    yield Mend(proposal.kind, proposal.summary, proposal.overrides, again.verdict)
                    break

    return [
        replace(f, mends=list(mends(f))) if f.break_even else f for f in rival_findings(ranking)
    ]


def _closes(finding: Finding, family: str, again: Ranking) -> bool:
    if again.yardstick is None:
        return False
    related = [trial for trial in again.trials if trial.family == family]
    if finding.kind == "fragile":
        return again.verdict != "loophole" and not any(map(again.tipping_term, related))
    return not any(map(again.out_earns, related))


def _remove_cause(finding: Finding, recipe: Recipe) -> Iterator[Proposal]:
    reward, shaping = recipe.reward, recipe.task.shaping
    for term in finding.terms:
        if getattr(reward.terms[term], "once", None) is False:
            mended = recipe.with_reward(reward.with_term(term, {"once": True}))
            yield Proposal(
                "cause", f"pay {term} only once", mended, [f"rewards.terms.{term}.once=true"]
            )
    if shaping and finding.terms:
        dropped, names = (
            recipe.with_weights(dict.fromkeys(finding.terms, 0)),
            " and ".join(finding.terms),
        )
        overrides = [text for term in finding.terms for text in _set_weight(recipe, term, 0)]
        if any(reward.entries[term].type == shaping["type"] for term in reward.active):
            yield Proposal("cause", f"drop {names}", dropped, overrides)
        elif "shaping" not in reward.entries:
            mended = recipe.with_reward(dropped.reward.with_term("shaping", shaping))
            node = ",".join(f"{key}:{value}" for key, value in shaping.items())
            summary = f"replace {names} with {shaping['type']} shaping"
            yield Proposal(
                "cause", summary, mended, [*overrides, f"+rewards.terms.shaping={{{node}}}"]
            )


def _move_weight(
    finding: Finding, ranking: Ranking, trial: Trial, recipe: Recipe
) -> Iterator[Proposal]:
    """Round values past a break-even, by the verdict that they promise and then by their size."""
    options = []
    for term, even in finding.break_even.items():
        weight = ranking.weights[term]
        if not weight:
            continue
        helps_rival = ranking.term_leads(trial)[term] > 0
        for factor in LOWERED if helps_rival else RAISED:
            value = float(f"{even * factor:.2g}") + 0.0
            moved = replace(ranking, weights={**ranking.weights, term: value})
            if value * weight >= 0 and _closes(finding, trial.family, moved):
                change = max(value / weight, weight / value) if value else float("inf")
                options.append((RANKS.index(moved.verdict), change, term, value))
    for _, _, term, value in sorted(options)[:3]:
        summary = f"set {term} to {value:g}, where {finding.break_even[term]:.4g} breaks even"
        mended = recipe.with_weights({term: value})
        yield Proposal("weight", summary, mended, _set_weight(recipe, term, value))


def _set_weight(recipe: Recipe, term: str, value: float) -> list[str]:
    """In the user's own spelling, since a command line may not have both."""
    key = f"terms.{term}.weight"
    if f"rewards.{key}" not in recipe.origin.typed:
        key = next(
            (name for name, long in recipe.origin.aliases.items() if f"terms.{long}" == key), key
        )
    unscheduled = (
        [f"rewards.terms.{term}.schedule=null"] if recipe.reward.entries[term].schedule else []
    )
    return [f"rewards.{key}={value:.10g}", *unscheduled]
