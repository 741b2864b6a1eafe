"""How a success is described, on scripts whose manner is known."""

from pathlib import Path

import numpy as np
import pytest
from helpers import compose, read
from ledge_task import ledge_with

import navsim
from navsim import Behaviour
from navsim.audits.candidates import Entrant
from navsim.audits.manners import MannerFinder
from navsim.audits.runner import CandidateRunner

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")
SLOW_SCRIPTS = """
    def behaviours(self, setup):
        def script(act):
            return Behaviour("go", lambda seeds: lambda now: act(now["goal_distance"][:, None]))
        slowly = script(lambda x: 0 * x + 0.3)
        return {"solve": slowly, "hover": script(lambda x: x - 0.1)}
"""
EITHER_WAY = [
    "rewards=sparse",
    "+rewards.terms.ahead={expr:'forward_speed*cos(goal_bearing)',weight:9}",
]


def manners_of(act, *overrides):
    cfg = compose("sim=fast", *overrides)
    runner = CandidateRunner(cfg, quick=True)
    runner.entrants["mine"] = Entrant.scripted(Behaviour("", lambda seeds: act), "run")
    ranking = runner.ranking(cfg.reward)
    own = [candidate for candidate in ranking.candidates if candidate.name == "mine"]
    return {manner.name: manner for manner in MannerFinder(cfg, ranking).of_policies(own)}


def driving(speed=lambda s: 1, offset=lambda s: 0):
    def act(state):
        error = np.angle(np.exp(1j * (state["goal_bearing"] + offset(state))))
        return np.column_stack([speed(state) * (np.cos(error) > 0), 3 * error])

    return act


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (driving(), []),
        (driving(lambda s: -1, lambda s: np.pi), ["reversing"]),
        (driving(offset=lambda s: 0.5 * np.sin(s["step"] / 3)), ["weaving"]),
        (driving(lambda s: s["step"] % 16 < 12), ["halting"]),
        (driving(lambda s: 0.45), ["dawdling"]),
    ],
    ids=lambda value: "".join(value) if isinstance(value, list) else "",
)
def test_it_names_the_manner_and_no_other(act, expected):
    assert list(manners_of(act, "scene=open")) == expected


def test_it_says_which_terms_reward_allow_and_object():
    terms = [
        "+rewards.terms.back={expr:'-forward_speed',weight:1}",
        "+rewards.terms.front={expr:'action[0]',weight:1}",
        "+rewards.terms.room={expr:clearance,weight:1}",
    ]
    backwards = driving(lambda s: -1, lambda s: np.pi)
    found = manners_of(backwards, "scene=open", *EITHER_WAY, *terms)["reversing"]
    assert (found.favouring, found.allowing, found.objecting) == (["back"], ["ahead"], ["front"])
    assert found.count == found.episodes == 16


def test_a_penalty_that_is_only_lower_on_those_steps_does_not_reward_the_manner():
    smooth = "+rewards.terms.smooth={type:action_rate,weight:-2}"
    findings = navsim.audit([*EITHER_WAY, smooth, "audit.search=false"])["findings"]
    (found,) = (own for own in findings if own["kind"] == "manner")
    assert found["terms"] == ["ahead"] and "smooth" not in found["message"]


@pytest.mark.slow
def test_a_manner_that_the_reward_allows_is_found_without_a_learner():
    def findings(*overrides):
        result = navsim.audit([*overrides, "audit.search=false"])
        return [own for own in result["findings"] if own["kind"] == "manner"]

    (found,) = findings(*EITHER_WAY)
    assert "drive backwards" in found["message"] and found["terms"] == ["ahead"]
    assert findings(*EITHER_WAY, "+rewards.terms.forward={expr:forward_speed,weight:5}") == []


def test_another_task_is_compared_with_its_plain_success():
    cfg = compose("task=pendulum", "sim=fast")
    solve = cfg.task.behaviours(navsim.Setup("fast", 1))["solve"].start([0])

    def restless(state):
        return solve(state) + 0.4 * (-1) ** state["step"][:, None]

    assert list(manners_of(solve, "task=pendulum")) == []
    assert "jittering" in manners_of(restless, "task=pendulum")


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [[], ["seeds=1", "workers=1"]], ids=["run", "sweep"])
def test_a_warning_that_the_policy_refutes_is_withdrawn(cli, seeds):
    """The task's script solves it badly, and a learner well."""
    Path("ledge.py").write_text(ledge_with(SLOW_SCRIPTS))
    words = ["plugins=ledge.py", "task=ledge", "rewards.terms.near.weight=0.25", *seeds]
    said = cli("train", *words, "rewards.terms.win.weight=10", "out=out")
    assert "has a loophole" in said.err
    (path,) = Path("out").rglob("result.json")
    assert read(path)["audit"]["withdrawn"] == "loophole" != read(path)["audit"]["verdict"]
    assert read(path)["eval"]["success_rate"] > 0.9
    assert "has a loophole" not in path.read_text() + Path("out/report.html").read_text()
