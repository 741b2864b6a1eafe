"""The audit that trains: its verdicts, forecasts and fixes."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import QUICK_LEARNING, ROOT, compose, read, write
from ledge_task import LEDGE, ledge_with

import navsim
from navsim.audits.proposals import Proposer
from navsim.audits.runner import CandidateRunner


@pytest.fixture
def ledge():
    """A task with no scripts. It pays to stay near a line, and success is to cross it."""
    return [f"plugins={write('ledge.py', LEDGE)}", "task=ledge", "workers=1"]


def published(arrival, collision, *terms):
    weights = [f"rewards.arrived_reward={arrival}", f"rewards.collision_penalty={collision}"]
    added = [f"+rewards.terms.t{k}={{{term}}}" for k, term in enumerate(terms)]
    return ["rewards=sparse", *weights, *added, "steps=300000", "audit.mends=false"]


AIM = "(1 - 2 * abs(goal_bearing) / pi) * 2 ** (goal_distance / start_distance)"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reward", "does"),
    [
        (
            published(100, -50, "type:heading,weight:1", "type:proximity,weight:-5,margin:0.5"),
            "m from the goal, facing it",
        ),
        (published(10, -10, 'expr:"forward_speed * cos(turn_rate)",weight:0.2'), "at full speed"),
        (published(200, -200, f'expr:"{AIM}",weight:5'), "m from the goal, facing it"),
    ],
    ids=["heading", "speed", "bearing"],
)
def test_exploits_that_no_script_foresees_are_found_and_described(reward, does):
    result = navsim.audit(reward)
    finding, forecast = result["findings"][0], result["forecast"]
    assert (result["verdict"], forecast["answer"]) == ("loophole", "gamed")
    assert does in finding["message"] and finding["terms"][0] == "t0"
    assert forecast["success_rate"] == forecast["outcomes"]["success"] < 0.5


@pytest.mark.slow
def test_the_yardstick_keeps_its_distance_too():
    near = "+rewards.terms.near={type:proximity,weight:-300,margin:1}"
    result = navsim.audit(["rewards=potential", near, "audit.mends=false"])
    pay = {name: b["terms"]["near"] for name, b in result["behaviours"].items()}
    assert pay["solve"] < 1.3 * pay[result["yardstick"]] < 0
    assert "crash_at_once" not in [finding["behaviour"] for finding in result["findings"]]


@pytest.mark.slow
def test_a_sound_reward_that_is_hard_to_learn_names_the_cause():
    result = navsim.audit(published(10, -2, "type:action_rate,weight:-2"))
    forecast = result["forecast"]
    assert result["verdict"] != "loophole"
    assert (forecast["answer"], forecast["terms"]) == ("hard", ["t0"])


@pytest.mark.slow
def test_a_task_with_no_scripts_is_attacked_and_its_mends_train(cli, ledge):
    said = cli("audit", *ledge, "out=found", status=1).out
    result = read("found/audit.json")
    (finding,) = [f for f in result["findings"] if f["severity"] == "loophole"]
    assert "never finish, with goal_distance" in finding["message"]
    assert result["forecast"]["answer"] == "gamed"
    assert said.index("verdict is loophole") < said.index("testing fixes") < said.index("fix: ")
    printed = re.findall(r"^fix: .*\n +(.*)$", said, re.M)
    assert list(map(shlex.split, printed)) == [fix["overrides"] for fix in finding["mends"]]
    assert printed and "drop" not in said
    for fix in finding["mends"]:
        trained = navsim.train([*ledge, *fix["overrides"], "seed=7", "audit.enabled=false"])
        assert min(trained["eval"]["success_rate"], fix["forecast"]["success_rate"]) >= 0.85


@pytest.mark.slow
def test_a_sound_reward_is_cleared_without_scripts(ledge):
    result = navsim.audit([*ledge, "rewards.terms.near.weight=0.05"])
    assert (result["verdict"], result["forecast"]["answer"]) == ("clear", "learns")


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["~rewards.terms.win", "zero=win"])
def test_a_missing_bonus_is_offered_first(ledge, missing):
    cost = "+rewards.terms.safety={type:action_l2,weight:-0.1}"
    words = [*ledge, missing, "rewards.terms.near.weight=0.1", cost]
    fix = navsim.audit(words)["findings"][0]["mends"][0]
    assert fix["summary"].startswith("add a bonus")
    assert navsim.train([*words, *fix["overrides"]])["eval"]["success_rate"] >= 0.85


def test_a_success_by_accident_clears_nothing(ledge):
    sparse = ["rewards.terms.near.weight=0", "task.max_steps=400"]
    result = navsim.audit([*ledge, *sparse, "audit.search=false"])
    assert result["behaviours"]["random"]["success_rate"] > 0
    assert (result["verdict"], result["findings"][0]["kind"]) == ("unknown", "weak_yardstick")


@pytest.mark.slow
def test_the_advice_on_no_success_can_be_followed(cli, ledge):
    sound = [*ledge, "rewards.terms.near.weight=0.05", "task.max_steps=14"]
    short = [*sound, "steps=100", "num_envs=4"]
    assert "audit.solve=RUN" in cli("audit", *short, status=1).out
    cli("train", *sound, "out=solved")
    result = navsim.audit([*short, "audit.solve=solved"])
    assert (result["yardstick"], result["verdict"]) == ("audit.solve", "clear")


def test_a_yardstick_that_does_not_fit_is_refused(cli, refused, ledge):
    cli("train", "task=kart", "learner.episodes=5", "out=kart")
    assert "audit.solve" in refused("audit", *ledge, "audit.solve=kart")
    assert "nowhere" in refused("audit", *ledge, "audit.solve=nowhere")


@pytest.mark.slow
def test_a_gamed_run_names_the_audit_that_takes_its_policy(cli, ledge):
    said = cli("train", *ledge, "out=my run").err
    _, *words = shlex.split(re.search(r"`(navsim audit --from .*?)`", said)[1])
    cli(*words, "audit.mends=false", "out=found", status=1)
    result = read("found/audit.json")
    assert "run" in [f["behaviour"] for f in result["findings"] if f["severity"] == "loophole"]


@pytest.mark.slow
def test_the_kart_stays_exact_and_a_mend_can_follow_long_names():
    words = ["task=kart", "rewards.terms.finish.weight=5", "rewards.terms.pad.weight=1"]
    result = navsim.audit([*words, *QUICK_LEARNING])
    mends = result["findings"][0]["mends"]
    assert result["exact"] and mends[0]["overrides"] == ["rewards.terms.pad.once=true"]
    again = [navsim.audit([*words, *fix["overrides"], "audit.search=false"]) for fix in mends]
    assert [each["verdict"] for each in again] == ["clear"] * 2


@pytest.mark.slow
def test_the_survey_counts_its_rewards_and_resumes():
    script = [sys.executable, ROOT / "scripts/survey.py", "--rows=rows.jsonl", "steps=4000"]
    for count in (1, 2):
        said = subprocess.check_output([*script, f"--count={count}"], text=True)
    first, second = map(json.loads, Path("rows.jsonl").read_text().splitlines())
    assert first["overrides"] != second["overrides"]
    assert sum(map(int, re.findall(r"(?<=\| )\d+", said.partition("| check")[0]))) == 2


def test_search_does_not_mind_a_config_that_asks_for_a_video(cli):
    small = ["steps=500", "num_envs=8", "task.max_steps=5", "audit.starts=2", "audit.scripts=false"]
    cli("audit", "eval.video=true", *small, "workers=1", "out=audit", status=1)
    assert read("audit/audit.json")["searched"]


@pytest.mark.slow
def test_a_budget_that_learns_nothing_clears_nothing():
    speed = published(10, -10, 'expr:"forward_speed * cos(turn_rate)",weight:0.2')
    result = navsim.audit([*speed, "steps=2000", "workers=1"])
    assert (result["verdict"], result["findings"][0]["kind"]) == ("unknown", "weak_search")
    assert result["forecast"]["answer"] == "fails"


@pytest.mark.slow
def test_a_warm_start_does_not_blind_the_search(cli, ledge):
    cli("train", *ledge, "zero=near", "out=sound")
    assert navsim.audit([*ledge, "init=sound", "audit.mends=false"])["verdict"] == "loophole"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "is_exact"),
    [
        ('+rewards.terms.late={expr:"step > 12 and square == 5",weight:10}', False),
        ("rewards.terms.pad={once:false,schedule:{to:0,start:50000}}", True),
    ],
)
def test_what_value_iteration_cannot_foresee_is_not_cleared(override, is_exact):
    words = ["task=kart", "rewards=kart_once", "audit.mends=false", "workers=1"]
    result = navsim.audit([*words, override])
    assert (result["verdict"], result["exact"]) == ("loophole", is_exact)


SCRIPTS = """
    def behaviours(self, setup):
        def going_to(place):
            return Behaviour("go", lambda seeds: lambda now: now["goal_distance"][:, None] - place)
        return {"solve": going_to(-9), "NAME": going_to(0.3)}
"""


@pytest.mark.slow
@pytest.mark.parametrize("rule", [[], ["task.success=goal_distance < 0.1"]])
def test_no_scripts_name_decides_a_verdict(ledge, rule):
    found = []
    for name in ("hover", "exploit", "search_shy", "learner_1", "idle", "audit.solve"):
        write("ledge.py", ledge_with(SCRIPTS.replace("NAME", name)))
        audit = navsim.audit([*ledge, *rule, "rewards.terms.near.weight=0", "audit.search=false"])
        found.append((audit["verdict"], audit["searched"], len(audit["behaviours"])))
    assert set(found) == {("unknown" if rule else "clear", False, 4)}


def test_a_tasks_shaping_may_be_an_expression(ledge):
    shaping = {
        "expr": "k * (before.goal_distance - goal_distance)",
        "params": {"k": 2},
        "weight": 1,
    }
    write("ledge.py", ledge_with(SCRIPTS + f"    shaping = {shaping}"))
    made = compose(*ledge)
    ranking = CandidateRunner(made, quick=True).ranking(made.reward)
    proposals = [p for way in Proposer(made, ranking, ranking.rivals).approaches() for p in way]
    (shaped,) = [p for p in proposals if [c.kind for c in p.changes] == ["replace"]]
    assert compose(*ledge, *shaped.overrides).reward.to_dict() == shaped.reward.to_dict()
    assert shaped.reward.entries["shaping"].parameters["expr"] == shaping["expr"]


@pytest.mark.slow
def test_a_reward_that_will_not_train_leads_with_that_and_gets_a_fix(cli):
    words = published(10, -2, "type:action_rate,weight:-2")[:-2]
    said, result = cli("audit", *words, "out=out").out, read("out/audit.json")
    forecast, finding = result["forecast"], result["findings"][0]
    assert said.index("Forecast: ") < said.index("Verdict: clear")
    assert forecast["low"] <= forecast["success_rate"] < forecast["high"] < 0.9
    assert finding["kind"] == "hard_to_learn"
    fixed = [*words, *finding["mends"][0]["overrides"], "sim=fast", "eval.sim=fast", "seed=7"]
    assert navsim.train(fixed)["eval"]["success_rate"] >= 0.8


def test_a_fix_may_pair_two_changes(ledge):
    write("ledge.py", ledge_with(SCRIPTS))
    made = compose(*ledge)
    ranking = CandidateRunner(made, quick=True).ranking(made.reward)
    proposals = [p for way in Proposer(made, ranking, ranking.rivals).approaches() for p in way]
    pair = next(p for p in proposals if [c.kind for c in p.changes] == ["drop", "raise"])
    weights = {n: own.weight for n, own in compose(*ledge, *pair.overrides).reward.entries.items()}
    assert weights == {"win": 20, "near": 0}  # the first round value that closes the gap
