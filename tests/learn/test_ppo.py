import numpy as np
import pytest
import torch
from helpers import compose, trained
from pytest import approx

from navsim.agents.features import RunningMoments
from navsim.agents.ppo.batches import draw_by_advantage, estimate_advantages
from navsim.agents.ppo.gradients import Adam
from navsim.agents.validation import Validation
from navsim.runs.build import evaluation_env, evaluation_setup, trainer_for, training_env


@pytest.mark.parametrize(
    ("ending", "expected"),
    # The one-step errors are 1 + 0.5 * 2 - 1 = 1, 2 + 0.5 * 4 - 2 = 2 (or 0 if terminal), and 3.
    [
        (None, [1 + 0.4 * 3.2, 2 + 0.4 * 3, 3]),
        ("terminated", [1, 0, 3]),
        ("truncated", [1.8, 2, 3]),
    ],
)
def test_advantages_by_hand(ending, expected):
    rewards, values, following = torch.tensor([[1.0, 2, 3], [1, 2, 4], [2, 4, 8]])[..., None]
    flags = [
        torch.tensor([[False], [ending == kind], [False]]) for kind in ("terminated", "truncated")
    ]
    assert estimate_advantages(
        rewards, values, following, *flags, 0.5, 0.8
    ).flatten().tolist() == approx(expected)


def test_the_critic_looks_past_a_timeout():
    # Nothing ends but by the clock. Only with bootstrapping is 1 a step worth 1 / (1 - gamma).
    alive = [
        "rewards=sparse",
        "+rewards.terms.alive={type:alive,weight:1}",
        "scene=open",
        "scene.size=100",
    ]
    made, learner, *_ = trained(
        "sim=fast",
        *alive,
        "zero=[arrival,collision]",
        "task.max_steps=4",
        "gamma=0.8",
        "steps=60000",
        "learner.rollout=4",
    )
    with training_env(made) as env:
        values = learner._value(learner._policy.features(env.observe()))
    assert values.median().item() == approx(5, rel=0.1)  # and not the 2.95 of four steps


@pytest.mark.slow
def test_a_short_training_really_learns_and_carries_over_to_pybullet():
    made, _, rows, policy = trained("sim=fast", "steps=300000")
    rates = {}
    for sim in ("fast", "pybullet"):
        with evaluation_env(made, evaluation_setup(made, sim, "test"), 0) as env:
            rates[sim] = Validation.play(env, policy, 200).rates["success"]
    assert rates["fast"] > 0.85
    assert rates["pybullet"] >= rates["fast"] - 0.03

    scored = [row for row in rows if "episode/return" in row]
    assert scored[0]["reward/collision"] < 0
    for row in scored:
        assert row["reward/collision"] == approx(-200 * row["outcome/collision"])


@pytest.mark.parametrize("factor", [1 / 128, 128])
def test_the_result_does_not_depend_on_the_scale_of_the_reward(factor):
    def policy(scale):
        weights = {
            name: term["weight"] for name, term in compose().to_dict()["rewards"]["terms"].items()
        }
        scaled = [
            f"rewards.terms.{name}.weight={weight * scale}" for name, weight in weights.items()
        ]
        return trained("sim=fast", "steps=30000", "num_envs=64", *scaled)[1]._policy.actor[0].weight

    assert policy(factor).equal(policy(1))


@pytest.mark.parametrize("hidden", ["[]", "[8]", "[8,5,7]"])
@pytest.mark.parametrize("task", [["sim=fast"], ["task=kart", "learner=ppo"]])
def test_the_gradient_by_hand_is_autograds(task, hidden):
    settings = [f"learner.hidden={hidden}", "learner.entropy=0.3", "learner.learning_rate=0.05"]
    settings += ["learner.clip=0.2", "learner.overshoot_penalty=1"]
    made = compose(*task, *settings, "num_envs=8", "steps=9000")
    with training_env(made) as env:
        learner = trainer_for(made, env)
        learner.update()
        batch = learner._make_batch(learner._collect())
    batch = type(batch)(*(part.clone() for part in batch))
    batch.log_probs.add_(torch.linspace(-0.5, 0.5, len(batch.inputs)))  # so that some clip
    batch.weights.copy_(torch.linspace(2, 0.2, len(batch.inputs)))
    with torch.no_grad():
        if "sim=fast" in task:  # so that some overshoot
            learner._policy.actor[-1].bias[0] += 1.2 - learner._policy.actor(batch.inputs)[0, 0]
        learner._backward(batch)

    model, outputs = learner._model, learner._policy.actor(batch.inputs)
    if "sim=fast" in task:
        spread = torch.distributions.Normal(outputs, model.log_std.exp())
        density = (spread.log_prob(batch.samples) + np.log(2 * np.pi) / 2).sum(1)
        entropy = spread.entropy().sum(1)
        overshoot = (outputs.abs() - 1.2).relu().square().sum(1)
        assert overshoot.any()
    else:
        spread = torch.distributions.Categorical(logits=outputs)
        density, entropy = spread.log_prob(batch.samples[:, 0]), spread.entropy()
        overshoot = 0
    ratio = (density - batch.log_probs).exp()
    gain = torch.min(ratio * batch.advantages, ratio.clamp(0.8, 1.2) * batch.advantages)
    error = model[1](batch.inputs)[:, 0] - batch.targets
    loss = (batch.weights * (error**2 / 2 - gain) + overshoot / 2 - 0.3 * entropy).mean()
    parameters = list(model.parameters())
    for parameter, expected in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
        torch.testing.assert_close(parameter.grad, expected, rtol=1e-3, atol=1e-6)


def test_steps_drawn_by_advantage_estimate_the_plain_mean():
    generator = torch.Generator().manual_seed(0)
    advantages = torch.randn(1000, generator=generator) ** 3
    values = advantages.abs() + torch.linspace(0, 1, 1000)
    draws = [draw_by_advantage(advantages, 250, generator) for _ in range(300)]
    weighted = torch.stack([(weights * values)[rows].mean() for rows, weights in draws])
    assert weighted.mean().item() == approx(values.mean().item(), rel=0.01)
    assert values[draws[0][0]].mean() > 2 * values.mean()  # so the weights had work to do
    assert weighted.std() < values.std() / 250**0.5 / 3  # and the estimate beats uniform draws


@pytest.mark.parametrize(
    ("words", "num_envs"),
    [
        ([], 1024),
        (["steps=1e6"], 512),
        (["steps=1e5"], 256),
        (["steps=1e5", "num_envs=1024"], 1024),
        (["steps=1e3", "sim=pybullet"], 24),
    ],
)
def test_a_short_budget_gets_a_smaller_batch_unless_one_is_chosen(words, num_envs):
    assert compose("sim=fast", *words).settings.num_envs == num_envs


def test_adam_is_torchs_adam():
    ours, theirs = (torch.nn.Parameter(torch.tensor([1.0, -2.0, 3.0])) for _ in range(2))
    adam, reference = Adam([ours], 1.5), torch.optim.Adam([theirs], lr=0.1, eps=1e-5)
    for _ in range(30):
        ours.grad.copy_(4 * ours.detach() ** 3)
        adam.step(0.1)
        reference.zero_grad()
        (theirs**4).sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 1.5)
        reference.step()
    assert ours.tolist() == approx(theirs.tolist(), abs=1e-4)


def test_running_moments_are_those_of_all_the_data():
    data, moments = (
        np.random.default_rng(0).normal(3, 2, (100, 2)).cumsum(axis=0),
        RunningMoments(2),
    )
    for batch in np.split(data, [7, 60]):
        moments.update(torch.tensor(batch).float())
    assert moments.mean.tolist() == approx(data.mean(axis=0), rel=1e-5)
    assert moments.variance.tolist() == approx(data.var(axis=0), rel=1e-5)


@pytest.mark.parametrize(
    "words",
    [["sim=fast"], ["sim=fast", "learner.hidden=[]"], ["task=kart", "learner=ppo"]],
)
def test_the_copy_in_numpy_acts_as_the_network_does(words):
    made, learner, _, policy = trained(*words, "steps=3000", "num_envs=16")
    with evaluation_env(made, evaluation_setup(made, made.settings.sim, "test"), 0) as env:
        seen = env.observe()
    noise = torch.randn(seen.shape, generator=torch.Generator().manual_seed(0))
    for observation in (seen, seen + noise, seen * 1000, seen * 0):
        expected = learner._policy(observation).detach().numpy()
        assert policy.act(observation.numpy()) == approx(expected, abs=1e-5)
