"""What the audit names as a cause is one that it has evidence for."""

from types import SimpleNamespace

import numpy as np
import pytest
from helpers import compose, read

import navsim
from navsim.audits.candidates import Candidate
from navsim.audits.findings import rival_findings
from navsim.audits.proposals import Proposer
from navsim.audits.quick import quick_audit
from navsim.audits.ranking import Ranking
from navsim.reports.findings import finding_message

WEIGHTS = {"arrival": 1.0, "limit": -1.0, "farmed": 1.0}


def behaviour(role, steps, successes, **raw):
    """It has the same returns in each of 20 episodes, and succeeds in the first few."""
    returns = np.tile([raw.get(term, 0.0) for term in WEIGHTS], (20, 1))
    episodes = [
        SimpleNamespace(
            success=k < successes, steps_to_success=steps, survived=False, raw=returns[:1]
        )
        for k in range(20)
    ]
    return Candidate(role, "loiter", episodes, returns, role)


HASTY = behaviour("solve", 80, 20, arrival=100, limit=130, farmed=30)


def test_a_penalty_that_only_the_script_pays_is_not_blamed():
    trained = behaviour("search_eager", 130, 14, arrival=50, limit=2, farmed=70)
    ranking = Ranking([HASTY, trained, behaviour("search_shy", 500, 0, farmed=90)], WEIGHTS)
    finding = rival_findings(ranking)[0]
    assert (finding.kind, finding.terms) == ("loophole", ["farmed"])
    said = finding_message(finding, ranking)
    assert "It gains from farmed (+60). It also leads in limit, but only because the script" in said


def test_a_penalty_that_a_slow_success_only_puts_off_is_blamed():
    late = behaviour("search_eager", 290, 14, arrival=10, limit=20, farmed=30)
    for episode in late.episodes:
        episode.raw = np.array([[100, 130, 30]])  # undiscounted, it pays as much as the script
    ranking = Ranking([HASTY, late, behaviour("search_shy", 500, 0, farmed=40)], WEIGHTS)
    assert ranking.excused_penalties(HASTY)["limit"] == 0


def test_a_penalty_that_every_success_pays_is_blamed():
    trained = behaviour("search_eager", 130, 14, arrival=50, limit=135, farmed=30)
    ranking = Ranking([HASTY, trained, behaviour("search_shy", 500, 0, farmed=40)], WEIGHTS)
    assert rival_findings(ranking)[0].terms == ["limit", "farmed"]


def test_a_script_that_is_quick_by_breaking_a_limit_makes_no_loophole():
    careful = behaviour("learner", 160, 20, arrival=90, farmed=35)
    ranking = Ranking([HASTY, careful, behaviour("search_shy", 500, 0, farmed=40)], WEIGHTS)
    assert (ranking.reference.name, ranking.verdict) == ("learner", "clear")


@pytest.mark.parametrize(("successes", "verdict"), [(7, "unknown"), (16, "loophole")])
def test_a_script_that_mostly_fails_supports_no_alarm(successes, verdict):
    lucky = behaviour("solve", 80, successes, arrival=50)
    assert Ranking([lucky, behaviour("script", 500, 0, farmed=90)], WEIGHTS).verdict == verdict


@pytest.mark.slow
def test_among_people_whom_the_script_runs_into_the_quick_audit_is_quiet(cli):
    crowded = ["scene=layout", "scene.bounds=[0,0,14,2]", "scene.goal_distance=[8,12]"]
    crowded += ["scene.pedestrians=2", "rewards.arrived_reward=100", "sim=fast", "eval.sim=fast"]
    ranking = quick_audit(compose(*crowded)).ranking
    assert ranking.reference and ranking.reference.role in ("solve", "script")
    assert "quick audit" not in cli("train", *crowded, "steps=2000", "out=run").err
    assert read("run/result.json")["audit"] == {"verdict": "unknown"}


def proposals(*overrides):
    audit = quick_audit(compose("rewards=sparse", "rewards.arrived_reward=10", *overrides))
    rivals = [finding.candidate for finding in audit.findings if finding.kind == "loophole"]
    approaches = Proposer(audit.cfg, audit.ranking, rivals).approaches()
    return audit.ranking, rivals[0], [proposal for each in approaches for proposal in each]


def test_every_bonus_that_is_tried_closes_the_gap():
    ranking, rival, tried = proposals(
        "+rewards.terms.near={expr:'4*exp(-goal_distance/6)',weight:1}"
    )
    gap = ranking.total_return(rival) - ranking.total_return(ranking.reference)
    steps = np.array([episode.steps for episode in ranking.reference.episodes])
    needed = 10 + gap / (0.99 ** (steps - 1)).mean()
    bonuses = [c.value for each in tried for c in each.changes if c.kind == "raise"]
    assert 200 < needed < min(bonuses) <= 2.5 * needed


def test_a_difference_is_offered_only_of_a_function_of_the_state():
    closer = (
        "+rewards.terms.closer={expr:'3 if goal_distance <= before.goal_distance else 1',weight:1}"
    )
    near = "+rewards.terms.near={expr:'4*exp(-goal_distance/6)',weight:1}"
    ranking, rival, tried = proposals(closer, near)
    assert {"closer", "near"} <= set(ranking.favouring_terms(rival))
    differenced = {
        t for each in tried for c in each.changes if c.kind == "progress" for t in c.terms
    }
    assert differenced == {"near"}


def test_a_fix_is_worth_testing_though_nothing_has_learnt_the_task_yet():
    solve, shy = behaviour("solve", 80, 20, arrival=1), behaviour("search_shy", 500, 0, farmed=90)
    for bonus, is_promising in ((20, False), (500, True)):
        ranking = Ranking([solve, shy], WEIGHTS | {"arrival": bonus})
        assert ranking.beats_every_rival == is_promising and ranking.verdict != "clear"


@pytest.mark.slow
def test_a_speed_limit_that_training_keeps_is_not_blamed():
    terms = {
        "limit": "{expr:'speed > 0.5',weight:-3}",
        "near": "{expr:'4*exp(-goal_distance/6)',weight:1}",
    }
    words = [f"+rewards.terms.{name}={term}" for name, term in terms.items()]
    words += ["rewards=sparse", "rewards.arrived_reward=10", "scene=open", "audit.mends=false"]
    result = navsim.audit(words)
    finding = result["findings"][0]
    assert (finding["kind"], finding["terms"][0]) == ("loophole", "near")
