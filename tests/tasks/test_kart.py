import pytest
from helpers import compose

from navsim.agents.evaluation import evaluate
from navsim.agents.training import training_rows
from navsim.runs.build import learner_for, training_env


@pytest.mark.parametrize(
    ("overrides", "finishes"),
    [
        ([], False),
        (["rewards=kart_once"], True),
        (["rewards.pad_reward=0"], True),
        (["rewards=kart_progress"], True),
        (["rewards.move_weight=-1"], True),
        (["rewards.move_weight=-1", "rewards.pad_reward=3"], False),
    ],
)
@pytest.mark.parametrize("seed", range(5))
def test_q_learning_finds_the_best_paid_plan(overrides, finishes, seed):
    made = compose("task=kart", *overrides)
    with training_env(made) as env:
        learner = learner_for(made.replace(seed=seed), env)
        assert list(training_rows(env, learner))[-1]["learner/episodes"] == 400
        result = evaluate(env, learner.policy, 1).summary
    assert result["success_rate"] == finishes
    if finishes:
        assert result["example"] == "Squares visited: 0 1 2 3 4 5 6 7 8 9"
    else:
        assert result["metrics"]["pad_landings"] == 19
