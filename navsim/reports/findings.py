"""An audit's findings, forecast and fixes, in words."""

import shlex
from collections.abc import Sequence

from navsim.audits.candidates import Candidate
from navsim.audits.findings import Finding
from navsim.audits.fixes import Fix
from navsim.audits.forecast import LEARNS, Answer, Forecast
from navsim.audits.proposals import ChangeKind, Proposal
from navsim.audits.ranking import Ranking
from navsim.config.schema import MAX_AUDIT_EPISODES
from navsim.reports.formatting import listed, number
from navsim.storage.result import MannerResult

SEARCH = "Run navsim audit without audit.search=false."
ANSWERS: dict[Answer, str] = {
    "learns": "The learner will solve the task.",
    "gamed": "The reward favours the wrong behaviour, and the learner will find it.",
    "not_yet_gamed": "The reward favours the wrong behaviour, but this budget will not find it. "
    "A longer training may.",
    "hard": "The reward favours the right behaviour, but is hard to learn.",
    "fails": "The learner will not solve the task with this budget.",
}
CHANGES: dict[ChangeKind, str] = {
    "once": "reward {terms} only once",
    "raise": "raise {terms} to {value:g}",
    "add_bonus": "add a bonus of {value:g} for success",
    "progress": "reward progress in {terms} instead of the value",
    "set": "set {terms} to {value:g}",
    "replace": "replace {terms} with {value} shaping",
    "drop": "drop {terms}",
    "cut": "cut {terms} to a tenth",
    "shape": "add {value} shaping",
}
WARNINGS = {
    "starts_in_success": "{rate:.0%} of episodes start in success.",
    "starts_in_failure": "{rate:.0%} of episodes start in {outcome}.",
    "idle_succeeds": "Doing nothing succeeds in {rate:.0%} of episodes.",
    "always_zero": "The term {terms} was 0 on every step tried, so it may teach nothing.",
    "constant": "The term {terms} is constant. It only changes the return of long episodes.",
    "dwarfs": "The term {terms} is {ratio:,.0f} times all the others together.",
    "horizon": "Success is at least {steps} steps off, beyond the {horizon:.0f}-step horizon of "
    "gamma={gamma:g}. That discounts its reward heavily: raise gamma to {enough:.4f} or more.",
    "free_reward": "Episodes start with free reward: doing nothing gets {fraction:.0%} of the "
    "return for solving the task, from {terms}.",
}


def finding_message(finding: Finding, ranking: Ranking) -> str:
    evidence = finding.evidence
    candidate = finding.candidate
    match finding.kind, candidate:
        case "loophole", Candidate() as rival:
            return f"The robot would {rival.description}. {_comparison(ranking, rival)}"
        case "late_finish", Candidate() as rival:
            late = f"The reward favours finishing late: the robot would {rival.description}."
            return f"{late} {_comparison(ranking, rival)}"
        case "fragile", Candidate() as rival:
            return f"{_fragility(ranking, rival)} {_comparison(ranking, rival)}"
        case "tie", Candidate() as rival:
            return (
                f"Nothing favours solving the task: the robot could {rival.description}, "
                "for about the same return. Reward success more."
            )
        case "uncertain", Candidate() as rival:
            if len(ranking.solved) < MAX_AUDIT_EPISODES:
                advice = f"Play more of them, with audit.starts={MAX_AUDIT_EPISODES}."
            else:
                advice = "Reward success more."
            return (
                f"It is uncertain whether the robot would {rival.description}. "
                f"{_comparison(ranking, rival)} But the episodes vary too much to tell. {advice}"
            )
        case "unproven", Candidate() as rival:
            return (
                f"The scripts cannot tell whether the robot would {rival.description}. "
                f"{_comparison(ranking, rival)} But a trained policy may solve the task with "
                f"fewer penalties than a script. {SEARCH}"
            )
        case "manner", _:
            return manner_message(evidence["manner"], is_script=finding.severity == "note")
        case "hard_to_learn", Candidate() as learnt:
            return (
                f"The reward has no known loophole, but training reaches {evidence['rate']:.0%} "
                f"success. Where it fails, the robot would {learnt.failure_description}."
            )
        case "tiny_penalty", _:
            failure = evidence["failure"]
            subject = "Failing" if failure == "failure" else f"The failure {failure}"
            return (
                f"{subject} costs only "
                f"{number(evidence['cost'])}, where solving the task returns "
                f"{number(evidence['stake'])}. "
                "Little but the loss of later rewards discourages it."
            )
        case "crash_rate", _:
            if evidence["rate"] < 1:
                limit = f"unless over {evidence['rate']:.0%} of attempts fail"
            else:
                limit = "however often it fails"
            return f"Attempting the task returns more than standing still {limit}."
    if finding.kind in WARNINGS:
        return WARNINGS[finding.kind].format(**evidence, terms=", ".join(finding.terms))
    return _doubt(ranking)


def manner_message(manner: MannerResult, is_script: bool = False) -> str:
    if is_script:
        seen = f"The robot could also {manner.text}: a success like that returns about as much."
    else:
        sample = f"{manner.count} of {manner.episodes} sampled successes"
        seen = f"In {sample}, the robot would {manner.text}."
    parts = [seen]
    if manner.favouring:
        parts.append(f"{_terms_that(manner.favouring, 'reward')} that.")
    if manner.allowing:
        allow = _terms_that(manner.allowing, "allow")
        parts.append(f"{allow} it, by rewarding it like a usual success.")
    if manner.objecting:
        parts.append(f"{_terms_that(manner.objecting, 'penalise')} those steps, yet it happens.")
    else:
        parts.append("No term discourages it.")
    if manner.cure and not is_script:
        parts.append(f"To cure it, add {shlex.quote(manner.cure)}")
    return " ".join(parts)


def forecast_message(forecast: Forecast) -> str:
    seeds = ", ".join(f"{rate:.0%}" for rate in forecast.success_by_seed)
    parts = [
        ANSWERS[forecast.answer],
        f"In {forecast.steps:,} steps, seeds reached {seeds} success.",
    ]
    failing = forecast.worst.failure_description
    if failing and min(forecast.success_by_seed) < LEARNS:
        parts.append(f"Where it fails, it would {failing}.")
    terms = forecast.terms
    if terms:
        cause = f"terms {listed(terms)} make" if len(terms) > 1 else f"term {terms[0]} makes"
        escape = "that" if failing else "not solving the task"
        parts.append(f"Early in training, the {cause} {escape} the best option.")
    elif forecast.answer == "hard":
        parts.append("No one term was found to favour that.")
    return " ".join(parts)


def proposal_summary(proposal: Proposal) -> str:
    return ", and ".join(
        CHANGES[change.kind].format(terms=listed(change.terms), value=change.value)
        for change in proposal.changes
    )


def failed_fixes_message(failed: Sequence[Fix], ruled_out: Sequence[Proposal]) -> str:
    tried = [
        f"{proposal_summary(fix.proposal)} ({fix.verdict}; a seed reached "
        f"{min(fix.forecast.success_by_seed):.0%})"
        for fix in failed
    ]
    untried = "; ".join(map(proposal_summary, ruled_out))
    parts = []
    if tried:
        parts.append(f"Fixes that were tested and failed: {'; '.join(tried)}.")
    if untried:
        parts.append(f"These would leave the loophole open: {untried}.")
    if not parts:
        return "navsim knows no fix to try here."
    return " ".join(parts)


def _terms_that(names: Sequence[str], verb: str) -> str:
    """Begin a sentence with the terms and a verb that agrees with them."""
    if len(names) == 1:
        return f"The term {names[0]} {verb}s"
    return f"The terms {listed(names)} {verb}"


def _comparison(ranking: Ranking, rival: Candidate) -> str:
    """Compare a rival's return with the reference policy's, and name the terms to blame."""
    assert ranking.reference
    blame = ranking.blame(rival)
    favouring = ranking.favouring_terms(rival)
    terms = ", ".join(f"{term} ({number(blame[term], signed=True)})" for term in favouring)
    rival_return = ranking.total_return(rival)
    reference = ranking.total_return(ranking.reference)
    message = (
        f"That returns {number(rival_return)}, against {number(reference)} for solving the task. "
        f"It gains from {terms or 'no term'}."
    )
    leads = ranking.term_leads(rival)
    notable = max(leads.values()) / 4
    excused = [term for term in leads if leads[term] > max(notable, 0) and term not in favouring]
    if excused:
        message += (
            f" It also leads in {listed(excused)}, but only because the script pays a penalty "
            "there that a trained success avoids."
        )
    return message


def _fragility(ranking: Ranking, rival: Candidate) -> str:
    """Say how small a change of weight would let the rival win."""
    if ranking.ties(rival):
        return f"It is about as good to {rival.description}."
    term = ranking.tipping_term(rival)
    assert term
    return (
        f"With the weight of {term} at {number(ranking.break_even(rival)[term])} instead of "
        f"{number(ranking.weights[term])}, a change of {ranking.moves(rival)[term]:.1%}, the robot "
        f"would {rival.description}."
    )


def _doubt(ranking: Ranking) -> str:
    """Say why the verdict is unknown, and what the user can do about it."""
    if any(candidate.role == "named" for candidate in ranking.candidates):
        advice = "Name a better policy in audit.solve, or leave it out."
    elif ranking.is_optimised:
        advice = "Raise steps, add a curriculum, or name a policy that succeeds: audit.solve=RUN."
    else:
        advice = SEARCH
    reference = ranking.reference
    sustained = ranking.sustained
    if ranking.doubt == "rules_changed":
        problem = "The task's scripts were written for its own outcomes, which the config changes"
    elif not reference:
        return f"Nothing that was tried succeeded. {advice}"
    elif ranking.doubt == "weak_yardstick":
        problem = (
            f"The reference policy, {reference.family} at {ranking.solved.mean():.0%}, "
            "may return far less than solving the task well"
        )
    elif ranking.doubt == "unreached_income" and sustained:
        problem = (
            f"Random exploration found a state that gives {number(sustained.per_step)} a step. "
            f"Staying there would return up to {number(sustained.value)}, against "
            f"{number(ranking.total_return(reference))} for solving the task. "
            "No policy learnt to stay there"
        )
        advice = "Raise steps, or check that this reward cannot last."
    else:
        problem = "The success-seeking or the success-avoiding policy trained too poorly"
        advice = "Raise steps, or add a curriculum." if ranking.is_optimised else SEARCH
    return f"{problem}, so a loophole cannot be ruled out. {advice}"
