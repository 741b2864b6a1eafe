import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import BRIEF, TINY, by_name, compose, read, rows, trained
from pytest import approx

import navsim
from navsim.audits.budget import search_config
from navsim.common import extras
from navsim.runs.training import Training
from navsim.storage.composing import composer_for

OWN = {
    "sac": ["learner=sac", "learner.warmup=500"],
    "td3": ["learner=td3", "learner.warmup=500"],
    "recurrent_ppo": ["learner=recurrent_ppo", "learner.minibatch=256"],
}
each_learner = pytest.mark.parametrize("learner", OWN.values(), ids=OWN)


@each_learner
def test_the_policy_acts_as_the_librarys_does(learner):
    _, trainer, logged, policy = trained(*TINY, *learner)
    assert {"reward/velocity", "reward_raw/collision"} <= logged[-1].keys()
    raw = np.random.default_rng(0).uniform(0.5, 3, (3, 4, 38)).astype(np.float32)
    state = None
    for observation in raw:
        seen = trainer._standardised.normalize_obs(trainer._scales.features.encode(observation))
        expected, state = trainer._model.predict(seen, state, deterministic=True)
        assert np.asarray(policy.act(observation)) == approx(expected, abs=1e-5)


@pytest.mark.slow
@each_learner
def test_the_scale_of_the_reward_changes_nothing(learner):
    weights = {name: e.weight for name, e in compose().reward.entries.items()}
    scaled = [f"rewards.terms.{name}.weight={weight / 4096}" for name, weight in weights.items()]
    observation = np.random.default_rng(0).uniform(0.5, 3, (4, 38)).astype(np.float32)
    plain, small, other = (
        np.asarray(trained(*TINY, *learner, *more).policy.act(observation))
        for more in ([], scaled, ["rewards.velocity_weight=-10"])
    )
    assert small == approx(plain, abs=1e-5) and other != approx(plain, abs=1e-3)


@pytest.mark.slow
@each_learner
def test_it_resumes_and_starts_another_run(cli, monkeypatch, learner):
    words, record = ["train", *TINY, *learner, "steps=4000", "out=run"], Training._record

    def stop_midway(self, row, checkpoint):
        record(self, row, checkpoint)
        if row["env_steps"] > 1500:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Training, "_record", stop_midway)
        cli(*words, status=130)
    earlier = rows("run")
    cli(*words)
    assert read("run/result.json")["resumed"] and rows("run")[: len(earlier)] == earlier
    assert 4000 <= rows("run")[-1]["env_steps"] < 4600
    cli("train", *TINY, *learner, "init=run", "learner.learning_rate=0", "seed=1", "out=next")
    first, second = (torch.load(f"{run}/checkpoint.pt")["policy_state"] for run in ("run", "next"))
    assert torch.equal(first["layers"][0]["weight"], second["layers"][0]["weight"])


@pytest.mark.slow
def test_a_trained_policy_needs_no_extra(cli):
    cli("train", *TINY, *OWN["sac"], "out=run")
    code = "import sys, navsim; navsim.evaluate('run'); navsim.export('run'); print(*sys.modules)"
    assert b"stable_baselines3" not in subprocess.check_output([sys.executable, "-c", code])


def test_a_missing_extra_is_installed_or_named(refused, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "learners", ("arrives_later",))
    monkeypatch.delenv(extras.INSTALLER, raising=False)
    assert "navsim-lab[learners]" in refused("train", "learner=sac")
    Path("run.py").write_text("import sys; open('arrives_later.py', 'w').write(str(sys.argv[1:]))")
    monkeypatch.setenv(extras.INSTALLER, "run.py")
    monkeypatch.syspath_prepend(Path.cwd())
    extras.require_extra("learners", "It")
    assert Path("arrives_later.py").read_text() == "['install', 'learners']"


@pytest.mark.slow
def test_discrete_actions_suit_only_recurrent_ppo(cli, refused):
    assert "continuous actions" in refused("train", "task=kart", "learner=sac")
    cli("train", "task=kart", "learner=recurrent_ppo", "steps=12000", *BRIEF, "out=run")
    assert rows("run")[-1]["episode/return"] > rows("run")[1]["episode/return"]


def test_the_audit_searches_with_ppo_at_its_own_strength():
    texts = ["sim=fast", "learner=sac", "learner.learning_rate=0", "steps=9000", "gamma=0.9"]
    searching, usual = search_config(composer_for(), texts, compose(*texts)), compose("sim=fast")
    assert (searching.learner, searching.training_setup) == (usual.learner, usual.training_setup)
    assert searching.settings.gamma == 0.9


@pytest.mark.slow
def test_ablate_tune_and_the_forecast(cli):
    cli("ablate", *TINY, *OWN["td3"], "ablate.terms=[velocity]", "seeds=1", "out=ablation")
    assert list(by_name("ablation")) == ["full", "no_velocity"]
    wish = ["tune.require=success_rate >= 0", "tune.trials=2", "tune.seeds=1", "audit.search=false"]
    tune = navsim.tune([*TINY, *OWN["recurrent_ppo"], *wish])
    assert (
        navsim.load(Path(tune["out"], tune["runs"][0])).config["learner"]["name"] == "recurrent_ppo"
    )
    audit = navsim.audit(["learner=sac", "steps=6016", "rewards=exploration", "audit.mends=false"])
    assert (audit["verdict"], audit["forecast"]["steps"]) == ("loophole", 6016)


@pytest.mark.slow
@pytest.mark.parametrize("learner", OWN)
def test_it_learns_the_default_task(learner):
    budget = f"steps={200_000 if learner == 'recurrent_ppo' else 100_000}"
    result = navsim.train(["sim=fast", "eval.sim=fast", f"learner={learner}", budget])
    assert result["eval"]["success_rate"] > 0.85
