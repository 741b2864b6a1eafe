"""A sweep's effects in plain words: a sentence for each term, or for each other variant."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from navsim.agents.summary import scene_and_metric
from navsim.reports.effects import amount
from navsim.sweeps.ablations import FULL, Ablation, ablation_named
from navsim.sweeps.effects import LEARNING_SPEED, RARELY, SUCCESS, meaning_of
from navsim.sweeps.statistics import split
from navsim.sweeps.summary import Summary, Variant

NOTHING = "shows no clear difference"
TRY_STRONGER = (
    "A term with no clear effect may be too weak, or of no use in this scene. "
    "To tell which, add 'ablate.scales=[0,10]'."
)


class Description(NamedTuple):
    """How a variant differs from its baseline."""

    words: str  # which follow their subject, as in "arrives 0.4 s sooner"
    differs: bool  # an effect was found
    is_alike: bool  # none was, and nothing hints at one


def effect_sentences(summary: Summary) -> Iterator[str]:
    """Yield what each variant does, unless its seeds are too few to show anything."""
    has_idle_term = False
    for conditions, variants in summary.by_conditions.items():
        heading = f"Under {conditions}: " if conditions else ""
        baseline = next(variant for variant in variants if variant.name == variant.baseline)
        terms: dict[str, dict[Ablation, Description]] = {}
        for variant in filter(_was_tested, variants):
            behaviour = _behaviour(summary, variant, baseline)
            ablation = ablation_named(variant.label, variant.overrides)
            if ablation and baseline.label == FULL:
                terms.setdefault(ablation.term, {})[ablation] = behaviour
            else:
                yield f"{heading}Compared with {baseline.label}, {variant.label} {behaviour.words}."
        for term, changes in terms.items():
            yield heading + _term_sentence(term, changes)
            removal = Ablation(term, 0)
            if list(changes) == [removal] and changes[removal].is_alike:
                has_idle_term = True
    if has_idle_term and summary.takes_seeds:
        yield TRY_STRONGER


def _was_tested(variant: Variant) -> bool:
    return any(effect.conclusion.is_settled for effect in variant.effects.values())


def _term_sentence(term: str, changes: Mapping[Ablation, Description]) -> str:
    """Say what the robot does under each change to a term, and if the term is too weak."""
    sentence = "; ".join(
        f"{_circumstance(ablation)} the robot {behaviour.words}"
        for ablation, behaviour in changes.items()
    )
    removed = changes.get(Ablation(term, 0))
    stronger = [behaviour for ablation, behaviour in changes.items() if (ablation.scale or 0) > 1]
    if removed and removed.is_alike and stronger:
        if any(behaviour.differs for behaviour in stronger):
            return f"{term} is too weak to matter: {sentence}."
        if all(behaviour.is_alike for behaviour in changes.values()):
            most = max(ablation.scale or 0 for ablation in changes)
            return f"{term} does nothing that shows, from 0 to {most:g} times its weight."
    return f"{sentence[0].upper()}{sentence[1:]}."


def _circumstance(ablation: Ablation) -> str:
    if ablation.scale is None:
        return f"with only {ablation.term}"
    if ablation.scale == 0:
        return f"without {ablation.term}"
    return f"with {ablation.term} {ablation.scale:g} times as strong"


def _behaviour(summary: Summary, variant: Variant, baseline: Variant) -> Description:
    """Put a variant's effects into words, with any hint that the tests could not settle."""
    found = {
        name: effect.mean or 0
        for name, effect in variant.effects.items()
        if effect.conclusion.is_difference
    }
    if SUCCESS in found and (variant.metrics[SUCCESS].mean or 0) < RARELY:
        return Description("hardly ever succeeds", differs=True, is_alike=False)
    words = _joined(_phrases(summary, found)) if found else NOTHING
    odd_seeds = _odd_seeds(summary, variant, baseline)
    is_in_doubt = any(variant.effects[metric].conclusion.needs_seeds for metric in summary.compared)
    if odd_seeds:
        words += f", but {odd_seeds}, which may be chance"
    elif is_in_doubt and not found:
        words += ", and more seeds would settle the question marks"
    return Description(words, differs=bool(found), is_alike=not (found or odd_seeds or is_in_doubt))


def _odd_seeds(summary: Summary, variant: Variant, baseline: Variant) -> str:
    """Describe the seeds that lie far from the rest in some rate, if the baseline has none such.

    For example, with no term for the side of passing, each seed picks its own side. The mean hides
    that, and only very many seeds could prove it.
    """
    gaps: dict[str, list[float]] = {}  # by metric, of each odd seed from the baseline's mean
    for name, effect in variant.effects.items():
        is_rate = name in summary.shares and name != LEARNING_SPEED
        values = variant.known(name)
        usual = baseline.known(name)
        groups = split(values)
        shows_no_difference = effect.low is not None and not effect.conclusion.is_difference
        if is_rate and shows_no_difference and groups and not split(usual):
            differences = sorted(value - fmean(usual) for value in values)
            lower_count = groups.failed
            sides = differences[:lower_count], differences[lower_count:]
            odd = max(sides, key=lambda side: abs(fmean(side)))
            if len(odd) > 1:  # a single one turns up in most large tables
                gaps[name] = odd
    if not gaps:
        return ""
    widest = max(gaps, key=lambda name: abs(sum(gaps[name])))
    phrase = _phrase(summary, widest, fmean(gaps[widest]))
    return f"on {len(gaps[widest])} of {len(variant.known(widest))} seeds it {phrase}"


def _phrases(summary: Summary, changes: Mapping[str, float]) -> list[str]:
    """Describe each metric's change: over all scenes, or else in the scene where it is largest."""
    phrases = []
    for metric in summary.compared:
        in_scenes = [name for name in changes if scene_and_metric(name)[1] == metric]
        if metric in changes:
            phrases.append(_phrase(summary, metric, changes[metric]))
        elif in_scenes:
            largest = max(in_scenes, key=lambda name: abs(changes[name]))
            phrases.append(_phrase(summary, largest, changes[largest]))
    return phrases


def _phrase(summary: Summary, name: str, change: float) -> str:
    """Say a change in a metric, which may be that of one scene."""
    scene, metric = scene_and_metric(name)
    size = amount(summary, name, abs(change)).replace("pts", "points")
    neutral = (f"scores {{}} lower in {metric}", f"scores {{}} higher in {metric}")
    if_lower, if_higher = meaning_of(metric, summary.meanings).wording or neutral
    phrase = (if_higher if change > 0 else if_lower).replace("{}", size)
    return f"{phrase} in {scene}" if scene else phrase


def _joined(phrases: Sequence[str]) -> str:
    """Join clauses, which unlike names take a comma before the last."""
    *others, last = phrases
    return f"{', '.join(others)}, and {last}" if others else last
