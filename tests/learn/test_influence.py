import pytest
import torch
from helpers import KART, TINY, read, rows
from pytest import approx

from navsim.agents.ppo.influence import Influence
from navsim.agents.ppo.trainer import PPOTrainer


def test_influence_is_a_terms_share_of_what_the_state_does_not_predict():
    """Episodes last one step. Two terms are noise, with variances 1 and 9, and one is foreseen."""
    random = torch.Generator().manual_seed(0)
    hidden = torch.randn(201, 64, 3, generator=random)
    noise = torch.randn(200, 64, 2, generator=random) * torch.tensor([1, 3])
    foreseen = 100 + 20 * hidden[:-1, :, :1]
    ends = torch.ones(200, 64, dtype=torch.bool)
    shares = Influence(0.99, 0.95).shares(hidden, torch.cat([noise, foreseen], 2), ends, ~ends)
    assert shares == approx([0.1, 0.9, 0], abs=0.01)


def test_a_run_logs_influences_that_add_up_to_one(cli):
    said = cli("train", *TINY, "zero=[velocity]", "out=run").out
    for row in rows("run"):
        if "learner/kl" in row:
            shares = [value for key, value in row.items() if key.startswith("influence/")]
            assert len(shares) == 5 and sum(shares) == approx(1)
    influence = read("run/result.json")["influence"]
    assert influence["velocity"] == 0
    assert f"{influence['tracking_coarse']:.1%}" in said


@pytest.mark.slow
def test_measuring_influence_changes_nothing_that_is_learnt(cli, monkeypatch):
    cli("train", *TINY, "workers=1", "out=watched")
    monkeypatch.setattr(PPOTrainer, "_measure_influence", lambda self, experience: {})
    cli("train", *TINY, "workers=1", "out=alone")
    watched = read("watched/result.json")
    alone = read("alone/result.json")
    assert "influence" in watched and "influence" not in alone
    assert watched["eval"] == alone["eval"]


def test_a_learner_that_cannot_give_influence_says_so(cli):
    assert "This run has no influence" in cli("train", *KART).out
