"""A sweep's effects in plain words: a sentence for each term, or for each other variant."""

from collections.abc import Iterator, Sequence

from navsim.agents.summary import scene_and_metric
from navsim.reports.effects import amount
from navsim.sweeps.ablations import FULL, Ablation, ablation_named
from navsim.sweeps.effects import RARELY, SUCCESS, Effect, meaning_of
from navsim.sweeps.summary import Summary, Variant

NOTHING = "behaves the same, within the table's bounds"
UNSURE = "shows no sure difference, and more seeds would settle the question marks"
TRY_STRONGER = (
    "A term that shows no effect may be too weak, or of no use in this scene. "
    "To tell which, add 'ablate.scales=[0,10]'."
)

Changes = dict[Ablation, Variant]  # to one term


def effect_sentences(summary: Summary) -> Iterator[str]:
    """Yield what each variant does, unless its seeds are too few to show anything."""
    has_idle_term = False
    for conditions, variants in summary.by_conditions.items():
        heading = f"Under {conditions}: " if conditions else ""
        baseline = next(variant for variant in variants if variant.name == variant.baseline)
        terms: dict[str, Changes] = {}
        for variant in filter(_was_tested, variants):
            ablation = ablation_named(variant.label, variant.overrides)
            if ablation and baseline.label == FULL:
                terms.setdefault(ablation.term, {})[ablation] = variant
            else:
                behaviour = _behaviour(summary, variant)
                yield f"{heading}Compared with {baseline.label}, {variant.label} {behaviour}."
        for term, changes in terms.items():
            yield heading + _term_sentence(summary, term, changes)
            has_idle_term |= _was_only_removed(changes) and not any(map(_found, changes.values()))
    if has_idle_term and summary.takes_seeds:
        yield TRY_STRONGER


def _was_tested(variant: Variant) -> bool:
    return any(effect.conclusion.is_settled for effect in variant.effects.values())


def _was_only_removed(changes: Changes) -> bool:
    return [ablation.scale for ablation in changes] == [0]


def _term_sentence(summary: Summary, term: str, changes: Changes) -> str:
    """Say what the robot does under each change to a term, and if the term is too weak."""
    clauses = [
        f"{_circumstance(ablation)} the robot {_behaviour(summary, variant)}"
        for ablation, variant in changes.items()
    ]
    sentence = "; ".join(clauses)
    removed = changes.get(Ablation(term, 0))
    stronger = [variant for ablation, variant in changes.items() if (ablation.scale or 0) > 1]
    if removed and stronger and not _found(removed) and not _is_in_doubt(removed):
        if any(map(_found, stronger)):
            return f"{term} is too weak to matter: {sentence}."
        if not any(_found(variant) or _is_in_doubt(variant) for variant in changes.values()):
            most = max(ablation.scale or 0 for ablation in changes)
            return f"{term} does nothing that shows, from 0 to {most:g} times its weight."
    return f"{sentence[0].upper()}{sentence[1:]}."


def _circumstance(ablation: Ablation) -> str:
    if ablation.scale is None:
        return f"with only {ablation.term}"
    if ablation.scale == 0:
        return f"without {ablation.term}"
    return f"with {ablation.term} {ablation.scale:g} times as strong"


def _behaviour(summary: Summary, variant: Variant) -> str:
    """Say how a variant differs from its baseline, in words that follow their subject."""
    found = _found(variant)
    if SUCCESS in found and (variant.metrics[SUCCESS].mean or 0) < RARELY:
        return "hardly ever succeeds"
    phrases = _phrases(summary, found)
    if phrases:
        return _listed(phrases)
    return UNSURE if _is_in_doubt(variant) else NOTHING


def _found(variant: Variant) -> dict[str, Effect]:
    return {name: e for name, e in variant.effects.items() if e.conclusion.is_difference}


def _is_in_doubt(variant: Variant) -> bool:
    """Return whether an effect over all scenes was neither found nor bounded."""
    return any(
        effect.conclusion.needs_seeds and not scene_and_metric(name)[0]
        for name, effect in variant.effects.items()
    )


def _phrases(summary: Summary, effects: dict[str, Effect]) -> list[str]:
    """Describe each metric's effect: over all scenes, or else in the scene where it is largest."""
    phrases = []
    for metric in summary.compared:
        if metric in effects:
            phrases.append(_phrase(summary, metric, effects[metric]))
            continue
        in_scenes = [name for name in effects if scene_and_metric(name)[1] == metric]
        if in_scenes:
            largest = max(in_scenes, key=lambda name: abs(effects[name].mean or 0))
            scene, _ = scene_and_metric(largest)
            phrases.append(f"{_phrase(summary, metric, effects[largest])} in {scene}")
    return phrases


def _phrase(summary: Summary, metric: str, effect: Effect) -> str:
    change = effect.mean or 0
    size = amount(summary, metric, abs(change)).replace("pts", "points")
    wording = meaning_of(metric, summary.meanings).wording
    if not wording:
        return f"has its {metric} {size} {'higher' if change > 0 else 'lower'}"
    if_lower, if_higher = wording
    return (if_higher if change > 0 else if_lower).replace("{}", size)


def _listed(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)}, and {last}" if others else last
