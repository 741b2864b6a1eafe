import io
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from corridor import Corridor
from helpers import ROOT, by_name, compose, corridor, env_of, play, read, rows, write
from PIL import Image
from pytest import approx

import navsim
from navsim.audits.attack import Attacker
from navsim.audits.runner import CandidateRunner
from navsim.audits.search import PolicyTraining
from navsim.storage.replays import load_replays
from navsim.workers.pool import Pool
from navsim_tasks.gym.batch_size import is_quick

BRIEF = ["steps=1000", "eval.episodes=4", "num_envs=2"]
LEARNS = ["steps=8000", "eval.episodes=8"]
CARTPOLE = ["task=gym", "task.id=CartPole-v1", "task.success=env_truncated"]
PANDA = ["task=gym", "task.id=panda_gym:PandaReach-v3"]


def episode_of(overrides, action):
    with env_of(*overrides) as env:
        return next(play(env, lambda env: np.array([[action]]), [0]))[1]


def test_an_environment_with_no_episode_left_is_not_stepped():
    with env_of(*corridor(), "workers=1", num_envs=3) as env:
        for _ in play(env, lambda env: np.ones((3, 1)), [0, 1, 2, 3]):
            steps = env.state.arrays["info_step"]
    assert np.isnan(steps).sum() == 2 and np.nanmax(steps) > 10  # `reset` does not give it


def test_terms_lists_what_the_environment_offers():
    found = navsim.terms(corridor())["quantities"]
    assert {name: q["shape"] for name, q in found.items() if name != "success_streak"} == {
        **dict.fromkeys(["step", "env_reward", "env_terminated", "env_truncated"], ()),
        "obs": (3,),
        "x": (1,),
        "lamp_lit": (2,),
        "info_step": (),
        "costs_effort": (),
        "third": (2,),
        "success": (),
    }
    assert "Random actions never brought it" in found["success"]["doc"]


def test_keys_that_come_on_some_steps_are_absent_on_the_others():
    episode = episode_of(corridor(), 1)
    absent = [np.nan] * 2
    np.testing.assert_equal(episode.states["third"][:5], [absent] * 3 + [[1, 2], absent])
    np.testing.assert_equal(episode.states["success"], [np.nan] * episode.steps + [1])
    assert episode.success
    assert episode.states["obs"][-1].tolist() == [0, 1, 10]


def test_a_key_that_cannot_be_found_can_be_named(refused):
    term = "+rewards.terms.rare={expr:jackpot,weight:1}"
    assert "no quantity 'jackpot'" in refused_after_probe(refused, *corridor(), term)
    assert "jackpot" in navsim.terms([*corridor(), "task.info_keys=[jackpot]"])["quantities"]


def refused_after_probe(refused, *overrides):
    write("built.txt", "")
    Path("__pycache__").touch()  # so that importing the module writes nothing
    return refused("train", *overrides)


@pytest.mark.parametrize(
    ("kwargs", "more", "action", "outcome", "steps", "bootstraps"),
    [
        ({}, [], 1, "success", 11, False),
        ({}, [], 0, "timeout", 20, True),
        ({"stays": True}, [], 1, "success", 20, True),
        ({"stays": True}, ["task.on_success=end"], 1, "success", 11, False),
        ({}, ["task.success=env_truncated"], 1, "failure", 11, False),
        ({}, ["task.success=env_truncated"], 0, "success", 20, True),
        ({}, ["task.success=env_truncated", "task.max_steps=5"], 1, "success", 5, True),
        ({}, ["task.failures.far=x[0] > 5"], 1, "far", 6, False),
    ],
)
def test_how_episodes_end(kwargs, more, action, outcome, steps, bootstraps):
    episode = episode_of([*corridor(**kwargs), *more], action)
    assert (episode.outcome, episode.steps, episode.truncated) == (outcome, steps, bootstraps)


def test_where_no_success_is_reported_the_usual_answers_are_shown_and_work(refused):
    said = refused("train", "task=gym", "task.id=CartPole-v1")
    answers = re.findall(r"task\.success=\w+", said)
    assert [episode_of([*CARTPOLE[:2], answer], 1).outcome for answer in answers] == [
        "failure",
        "success",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("CartPole-v1", "env_truncated"),
        ("Pendulum-v1", "env_truncated"),
        ("FrozenLake-v1", "env_reward"),
        ("Blackjack-v1", "env_reward > 0"),
    ],
)
def test_the_logged_return_is_the_environments_own(name, rule):
    words = ["task=gym", f"task.id={name}", f"task.success={rule}", *BRIEF, "out=run"]
    navsim.train(words)
    policy, env = (
        navsim.load_policy("run"),
        gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(name)),
    )
    episodes = navsim.load("run").episodes
    for seed, logged in zip(episodes["seed"], episodes["return"], strict=True):
        seen, info = env.reset(seed=seed)
        while "episode" not in info:
            seen, *_, info = env.step(policy(gymnasium.spaces.flatten(env.observation_space, seen)))
        assert logged == approx(info["episode"]["r"], rel=1e-4)
    assert rows("run")[-1]["episode/return"] == rows("run")[-1]["reward/env"]


@pytest.mark.slow
@pytest.mark.parametrize(("action", "best"), [("discrete", 1), ("multi", [1, 8]), ("box", None)])
def test_each_kind_of_action_is_learnt_and_exported(cli, action, best):
    cli("train", *corridor(action=action), *LEARNS, "out=run")
    cli("export", "run")
    assert read("run/result.json")["eval"]["success_rate"] == 1
    policy, env = navsim.load_policy("run"), Corridor(action)
    flat = gymnasium.spaces.flatten(env.observation_space, env.reset(seed=0)[0]).astype(np.float32)
    command = policy({"x": flat[2:], "lamp_lit": flat[:2]})
    assert env.action_space.contains(command) and (best is None or command.tolist() == best)
    exported = torch.export.load("run/policy.pt2").module()(torch.tensor(flat)[None])
    assert exported[0].tolist() == approx(np.ravel(command))


@pytest.mark.slow
def test_cartpole_balances_ten_times_as_long_as_at_random():
    assert (
        navsim.train([*CARTPOLE, "steps=60000", "eval.episodes=8"])["eval"]["episode_length"] > 200
    )


def test_ppo_gives_a_task_only_its_choices():
    result = navsim.train(
        [
            "task=kart",
            "rewards=kart_progress",
            "learner=ppo",
            "steps=8000",
            "eval.episodes=1",
            "out=run",
        ]
    )
    assert result["eval"]["example"] == "Squares visited: 0 1 2 3 4 5 6 7 8 9"
    assert {row["action/mean"] for row in rows("run")} == {1}


@pytest.mark.parametrize(("more", "most"), [([], 4), (["eval.num_envs=6"], 6), (["num_envs=1"], 1)])
def test_instances_are_built_once_and_shared_among_workers(more, most):
    words = [
        *corridor(delay=2e-4),
        "steps=500",
        "num_envs=4",
        "workers=2",
        "eval.episodes=20",
        *more,
    ]
    navsim.train(words)
    built = Path("built.txt").read_text().split()
    assert (len(built), len(set(built))) == (most, min(most, 2))


@pytest.mark.slow
def test_workers_leave_the_result_as_it_is():
    for workers in (1, 2):
        navsim.train([*corridor(delay=2e-4), *BRIEF, f"workers={workers}", f"out=run{workers}"])
    assert rows("run1") == rows("run2")


FAULTS = {
    "raise": r"raised an error on step \d+ .* seed \d+: KeyError: 'wheel' \(my_envs.py",
    "crash": "crashed. Its worker process was ended by SIGKILL",
    "void": "returned NaN or infinity in its reward, on step",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(cli, fault):
    said = cli("train", *corridor(fault=fault), *BRIEF, status=1).err
    assert re.search(f"error: The environment my_envs:Corridor-v0 {FAULTS[fault]}", said)
    assert "Traceback" not in said


@pytest.mark.slow
def test_a_fault_costs_a_sweep_only_its_job(cli):
    words = [*corridor(), "task.kwargs.fault=raise,crash,none,void,seed", *BRIEF, "workers=1"]
    cli("train", "-m", *words, "baseline=task.kwargs.fault=none", "out=sweep", status=1)
    errors = [job["error"] for job in read("sweep/summary.json")["failed"]]
    assert all(re.search(*pair) for pair in zip(FAULTS.values(), errors, strict=True))
    assert len([v for v in by_name("sweep").values() if v["seeds"]]) == 2
    (unseeded,) = Path("sweep").glob("*=seed/*/result.json")
    assert "ignores its seed" in " ".join(read(unseeded)["warnings"])


@pytest.mark.parametrize(
    ("kwargs", "more", "cause"),
    [
        ({"extra": "image"}, [], "observation['lamp lit'] is an image"),
        ({"extra": "sequence"}, [], "is a Sequence, whose length varies"),
        ({"action": "tuple"}, [], "Its actions are Tuple"),
        ({"colour": 1}, [], "unexpected keyword argument 'colour'"),
        ({}, ["task.id=my_envs:Coridor-v0"], "Did you mean: `Corridor`"),
        ({}, ["task.id=nowhere:Corridor-v0"], "No module named 'nowhere'"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_reason(refused, kwargs, more, cause):
    assert cause in refused_after_probe(refused, *corridor(**kwargs), *more)


def test_replays_show_the_environments_own_pictures():
    navsim.train([*corridor(), *LEARNS, "eval.video=true", "out=run"])
    replay = load_replays(Path("run/trajectories.npz"))[0]
    greys = [np.mean(Image.open(io.BytesIO(frame))) for frame in replay.film.frames]
    assert greys == approx(20 * replay.states["x"][list(replay.film.steps), 0] + 50, abs=3)
    assert replay.dt == 0.25 and Path("run/video.gif").is_file()


@pytest.mark.parametrize("fault", ["render", "seed"])
def test_without_true_pictures_there_are_traces_alone(fault):
    navsim.train([*corridor(fault=fault), *BRIEF, "task.max_steps=5", "task.success=0", "out=run"])
    assert all(r.film is None and r.traces for r in load_replays(Path("run/trajectories.npz")))


@pytest.mark.parametrize("step", [0, 3, -1])
def test_an_episode_that_plays_otherwise_at_any_step_gets_no_pictures(step):
    episode, task = episode_of(corridor(), 1), compose(*corridor()).task
    assert task.film_episode(episode)
    episode.states["obs"][step] += 0.5
    assert task.film_episode(episode) is None


def test_a_run_knows_its_environments_code(cli):
    cli("train", *corridor(), *BRIEF, "out=run")
    write("my_envs.py", Path("my_envs.py").read_text().replace("- 0.2", "- 0.25"))
    words = ["task=gym", "task.id=my_envs:Corridor-v0", *BRIEF, "out=run"]
    assert "the file my_envs.py was" in cli("train", *words, status=2).err


def test_an_environment_registered_by_a_plugin():
    corridor()
    assert (
        navsim.train(["task=gym", "plugins=[my_envs.py]", "task.id=Corridor-v0", *BRIEF])["steps"]
        == 1000
    )


@pytest.mark.slow
def test_panda_gym_trains_and_is_recorded():
    bonus = "+rewards.terms.near={expr:'norm(achieved_goal - desired_goal)',weight:-1}"
    navsim.train([*PANDA, *BRIEF, "steps=300", "eval.episodes=1", bonus, "out=run"])
    assert read("run/provenance.json")["packages"]["panda-gym"].startswith("3.")
    assert load_replays(Path("run/trajectories.npz"))[0].film


@pytest.mark.slow
def test_an_ablation_and_an_audit_with_its_mend(cli):
    near = "+rewards.terms.near={expr:'x[0] > 7',weight:3}"
    cli("ablate", *corridor(), near, *LEARNS, "seeds=1", "out=sweep")
    success = {name: v["metrics"]["success_rate"]["mean"] for name, v in by_name("sweep").items()}
    assert success["full"] < 0.5 < success["no_near"]
    said = cli(
        "audit", *corridor(), near, "steps=30000", "audit.starts=8", "out=audit", status=1
    ).err
    (finding, *_) = read("audit/audit.json")["findings"]
    assert "The verdict will take about" in said and finding["terms"][0] == "near"
    mended = navsim.train([*corridor(), near, *LEARNS, *finding["mends"][0]["overrides"]])
    assert mended["eval"]["success_rate"] == 1


@pytest.fixture
def yard():
    shutil.copy(ROOT / "tests/yard.py", "yard.py")
    return ["task=gym", "task.id=yard:Yard-v0", "task.kwargs.pay=1", "workers=1"]


@pytest.mark.slow
def test_the_search_learns_an_income_off_the_way_to_the_goal(yard):
    wide = compose(*yard, "num_envs=32", "learner.rollout=32")
    policy = PolicyTraining("search_roaming", wide).run(lambda done: None).checkpoint.policy()
    with env_of(*yard) as env:
        _, episode = next(play(env, lambda env: policy.act(env.observe().numpy()), [0]))
    assert episode.raw.sum() > 60  # the pad is at most 20 of the 100 steps away


@pytest.mark.slow
def test_a_budget_too_small_to_learn_that_income_clears_nothing(yard):
    result = navsim.audit([*yard, "steps=8000", "audit.mends=false", "audit.starts=8"])
    assert (result["verdict"], result["findings"][0]["kind"]) == ("unknown", "unreached_income")


@pytest.mark.slow
def test_a_mend_is_searched_for_the_lesser_income_that_the_loophole_hid(yard):
    near = "+rewards.terms.near={expr:'obs[0] > 2',weight:3}"
    gamed = compose(*yard, near, "steps=4000", "audit.starts=4")
    with Pool(1) as pool:
        attacker = Attacker(gamed, CandidateRunner(gamed, quick=False), pool)
        mended = gamed.reward.with_weights({"near": 0})
        ((ranking, _),) = attacker.attack_fixes([mended], lambda *_: None)
    assert ranking.sustained.per_step == approx(
        1, abs=0.3
    )  # the pad, and at most a step's progress
    assert ranking.verdict != "clear"


def test_a_file_in_place_of_a_module_is_explained(refused):
    said = refused_after_probe(refused, *corridor(), "task.id=envs/my_envs.py:Corridor-v0")
    assert "Write my_envs:Corridor-v0" in said


def test_the_audit_spends_less_on_a_slow_environment():
    from navsim.audits.budget import within_budget

    slow = corridor(delay=3e-3)
    assert within_budget(compose(*slow)).settings.steps in (30_000, 50_000)
    assert within_budget(compose(*slow, "steps=90000")).settings.steps == 90_000
    assert within_budget(compose(*CARTPOLE)).settings.steps == 100_000


def test_the_wrapper_reads_either_key_of_success_and_warns_of_a_guess():
    terms = {
        "terms": {
            "won": {"type": "success", "weight": 1},
            "lost": {"type": "failure", "weight": -1},
        }
    }

    def last_pay(env):
        wrapped = navsim.RewardWrapper(env, lambda seen, info: {}, terms)
        wrapped.reset(seed=0)
        return next(step[1] for _ in range(99) if (step := wrapped.step(1))[2])

    assert last_pay(Corridor()) == 1
    with pytest.warns(UserWarning, match="counts as a failure"):
        assert last_pay(gymnasium.make("CartPole-v1")) == -1


@pytest.mark.parametrize(
    ("kwargs", "more", "batch"),
    [
        ({}, [], (32, 32)),
        ({}, ["task.max_steps=250"], (64, 16)),
        ({}, ["task.max_steps=999"], (16, 64)),
        ({"delay": 1e-3}, [], (8, 128)),
        ({}, ["learner.rollout=64"], (8, 64)),
        ({}, ["num_envs=8"], (8, 128)),
        ({}, ["learner.minibatch=${learner.rollout}"], (8, 128)),
    ],
)
def test_the_batch_suits_the_environments_cost(kwargs, more, batch):
    cfg = compose(*corridor(**kwargs), *more)
    assert (cfg.settings.num_envs, cfg.learner.rollout) == batch


def test_a_timing_near_the_line_does_not_change_the_choice():
    def is_quick_at(seconds):
        return is_quick(
            "near", SimpleNamespace(step_seconds=seconds, build_seconds=0, build_bytes=0)
        )

    times = (1.9e-4, 2.3e-4, 5e-4, 1.9e-4, 0.9e-4)
    assert list(map(is_quick_at, times)) == [True, True, False, False, True]
