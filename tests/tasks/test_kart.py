import pytest
from helpers import env_of, trained

from navsim.agents.evaluation import evaluate


@pytest.mark.slow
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
    learnt = trained("task=kart", *overrides, f"seed={seed}")
    assert learnt.rows[-1]["learner/episodes"] == 400
    with env_of("task=kart", *overrides) as env:
        result = evaluate(env, learnt.policy, 1).summary
    assert result.success_rate == finishes
    if finishes:
        assert result.example == "Squares visited: 0 1 2 3 4 5 6 7 8 9"
    else:
        assert result.metrics["pad_landings"] == 19
