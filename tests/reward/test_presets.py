import pytest
from helpers import ROOT, TINY, write

import navsim
from navsim import ConfigError, RewardManager


def table_of(preset):
    return RewardManager(preset)._config.to_dict()


@pytest.mark.parametrize(
    "name", sorted(path.stem for path in (ROOT / "conf/rewards").glob("*.yaml"))
)
def test_a_preset_is_what_hydra_composes(name):
    assert table_of(name) == navsim.compose([f"rewards={name}"])["rewards"]


def test_a_file_builds_on_others_and_uses_their_aliases():
    write("conf/rewards/base.yaml", "defaults: [safety]\nvelocity_weight: 1e-1\narrived_reward: 5")
    mine = write("conf/rewards/mine.yml", "defaults: [base, _self_]\nterms: {arrival: {weight: 7}}")
    weights = RewardManager(mine).weights
    assert (weights["collision"], weights["velocity"], weights["arrival"]) == (-500, 0.1, 7)
    assert table_of(mine) == navsim.compose(["rewards=mine"], config_dir="conf")["rewards"]


def test_a_run_gives_its_reward(cli):
    cli("train", *TINY, "steps=500", "zero=velocity", "out=run")
    assert table_of("run") == table_of("run/config.yaml") == navsim.load("run").config["rewards"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("safty", "Did you mean 'safety'"), ("a.yaml", "includes itself"), ("b.yaml", "needs Hydra")],
)
def test_bad_presets(name, expected):
    write("a.yaml", "defaults: [a]")
    write("b.yaml", "defaults: [navigation]\narrived_reward: ${gamma}")
    with pytest.raises(ConfigError, match=expected):
        RewardManager(name)
