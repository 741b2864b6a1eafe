import base64
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from helpers import TINY, read
from pytest import approx
from sb3_contrib import ARS, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import navsim

TASK = ["sim=fast", "task.max_steps=25"]
FEW = ["eval.episodes=5", "eval.num_envs=2", "workers=1", "out=out"]


def saved_model(algorithm, normalised, task=TASK, name="model"):
    envs = DummyVecEnv([lambda: navsim.make_env([*task, "seed=1"])])
    envs = VecNormalize(envs) if normalised else envs
    options = {"n_steps": 64} if algorithm in (PPO, RecurrentPPO) else {"buffer_size": 200}
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    layers = {"net_arch": [16], "activation_fn": torch.nn.ELU}
    model = algorithm(policy, envs, policy_kwargs=layers, seed=0, **options).learn(110)
    model.save(name)
    if normalised:
        envs.save(f"{name}_statistics.pkl")
    return model, envs.normalize_obs if normalised else lambda seen: seen


def plain_loop(model, normalise, task=TASK):
    returns = []
    with navsim.make_env(task) as env:
        for seed in range(5):
            (seen, _), state, total, ends = env.reset(options={"episode_seed": seed}), None, 0, []
            while not any(ends):
                action, state = model.predict(normalise(seen), state, deterministic=True)
                seen, reward, *ends, _ = env.step(action)
                total += reward
            returns.append(total)
    return returns


def returns_in(folder, name):
    return navsim.load(folder).runs[name][0].episodes["return"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "normalised"), [(PPO, True), (SAC, True), (SAC, False), (RecurrentPPO, False)]
)
def test_a_model_scores_as_in_a_plain_loop(cli, algorithm, normalised):
    saved_model(PPO, True, [*TASK, "scene=open"], "another")  # whose statistics it must not take
    expected = plain_loop(*saved_model(algorithm, normalised))
    cli("compare", "model.zip", *TASK, *FEW)
    assert returns_in("out", "model.zip") == approx(expected, rel=1e-3, abs=1e-3)


def test_a_discrete_model(cli):
    expected = plain_loop(*saved_model(DQN, False, ["task=kart"]), ["task=kart"])
    cli("compare", "model.zip", "task=kart", "policies.model.normalize=false", *FEW)
    assert returns_in("out", "model.zip") == approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_lost_statistics_and_other_inputs_are_refused(cli, refused, algorithm):
    expected = plain_loop(*saved_model(algorithm, True))
    shutil.move("model_statistics.pkl", "kept")
    assert "policies.model.normalize=FILE.pkl" in refused("compare", "model.zip", *TASK)
    error = refused("compare", "model.zip", *TASK, "task.history=2")
    assert "takes 38 values, and would be given 76" in error
    cli("compare", "model.zip", "policies.model.normalize=kept", *TASK, *FEW)
    assert returns_in("out", "model.zip") == approx(expected, rel=1e-3, abs=1e-3)


def test_the_only_statistics_in_the_folder_are_not_taken_for_the_models(refused):
    saved_model(PPO, True, [*TASK, "scene=open"], "another")
    saved_model(PPO, True)
    Path("another.zip").unlink()
    Path("model_statistics.pkl").unlink()
    assert "policies.model.normalize=FILE.pkl" in refused("compare", "model.zip", *TASK)


@pytest.mark.slow
def test_code_in_a_model_needs_trust(cli, refused):
    class Marking:
        def __reduce__(self):
            return eval, ("open('ran', 'w').close() or {'net_arch': [16]}",)

    saved_model(PPO, False)
    with zipfile.ZipFile("model.zip") as real, zipfile.ZipFile("odd.zip", "w") as odd:
        code = {":serialized:": base64.b64encode(pickle.dumps(Marking())).decode()}
        odd.writestr("data", json.dumps(json.loads(real.read("data")) | {"policy_kwargs": code}))
        odd.writestr("policy.pth", real.read("policy.pth"))
    assert "--trust" in refused("compare", "odd.zip", *TASK)
    cli("compare", "odd.zip", "--trust", *TASK, *FEW)
    assert Path("ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["task.history=2", "learner=recurrent_ppo"])
def test_an_exported_run_scores_as_the_run(cli, memory):
    limits = ["robot.limits.speed=1.5", "robot.limits.reverse_speed=0.5", "task.max_steps=30"]
    cli("train", *TINY, *limits, memory, "task.observations=[waypoint,lidar]", "out=run")
    description = navsim.export("run")
    example = tuple(torch.ones(1, description[k]) for k in ("size", "memory") if k in description)
    module = torch.export.load("run/policy.pt2").module()
    torch.onnx.export(torch.export.export(module, example), example, "run/policy.onnx")
    cli("compare", "run/policy.onnx", "sim=fast", *limits, *FEW, "eval.episodes=4")
    expected = navsim.load("run").episodes["return"].tolist()
    assert returns_in("out", "policy.onnx") == approx(expected, rel=1e-3)


def test_a_plain_onnx_file(cli, refused):
    layer = torch.nn.Linear(38, 2).requires_grad_(False)
    layer.weight[:], layer.bias[:] = 0, torch.tensor([3.0, 0.0])
    torch.onnx.export(layer.eval(), (torch.ones(1, 38),), "ahead.onnx")
    said = cli(
        "compare", "ahead.onnx", *TASK, "scene=open", "+metrics.top={expr:speed,reduce:max}", *FEW
    )
    top = read("out/ahead.onnx/seed_0/result.json")["eval"]["metrics"]["top"]
    assert top == approx(1) and "were clipped" in said.err
    assert "would be given 14" in refused("compare", "ahead.onnx", *TASK, "robot.lidar.rays=8")


@pytest.mark.slow
def test_two_models_of_one_name_keep_their_parameters_apart(cli):
    expected = [plain_loop(*saved_model(PPO, k == "a", name=f"{k}/model")) for k in "ab"]
    shutil.move("a/model_statistics.pkl", "kept")
    cli("compare", "a/model.zip", "b/model.zip", "policies.a_model.normalize=kept", *TASK, *FEW)
    for name, returns in zip("ab", expected, strict=True):
        assert returns_in("out", f"{name}/model.zip") == approx(returns, rel=1e-3, abs=1e-3)


@pytest.mark.slow
def test_an_onnx_file_for_a_gymnasium_environment_must_name_its_units(cli, refused):
    layer = torch.nn.Linear(3, 1).requires_grad_(False)
    layer.weight[:], layer.bias[:] = 0, 1
    torch.onnx.export(layer.eval(), (torch.ones(1, 3),), "push.onnx")
    words = ["push.onnx", "task=gym", "task.id=Pendulum-v1", "task.success=env_truncated", *FEW]
    assert "policies.push.outputs=commands" in refused("compare", *words)
    cli("compare", *words, "policies.push.outputs=commands", "+metrics.pushed={expr:'action[0]'}")
    assert read("out/push.onnx/seed_0/result.json")["eval"]["metrics"]["pushed"] == 0.5


@pytest.mark.parametrize("policy", ["MlpPolicy", "LinearPolicy"])
def test_a_model_of_augmented_random_search(cli, policy):
    envs = DummyVecEnv([lambda: navsim.make_env(TASK)])
    model = ARS(policy, envs, n_delta=2, seed=0).learn(100)
    model.save("model")
    cli("compare", "model.zip", *TASK, *FEW)
    expected = plain_loop(model, lambda seen: seen)
    assert returns_in("out", "model.zip") == approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.slow
def test_an_export_means_the_same_under_any_name(cli):
    slow = ["robot.limits.speed=0.5", "task.max_steps=30"]
    cli("train", *TINY, *slow, "task.observations=[waypoint,lidar]", "out=run")
    navsim.export("run")
    shutil.copy("run/policy.onnx", "v1.onnx")
    cli("compare", "v1.onnx", "sim=fast", *slow, *FEW, "eval.episodes=4")
    expected = navsim.load("run").episodes["return"].tolist()
    assert returns_in("out", "v1.onnx") == approx(expected, rel=1e-3)
    inside = {"policy.json": ""}
    torch.export.load("run/policy.pt2", extra_files=inside)
    assert json.loads(inside["policy.json"])["outputs"][0]["limit"] == 0.5
