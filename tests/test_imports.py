"""Beside the layers, which import-linter checks."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest
from helpers import ROOT


@pytest.mark.parametrize("package", ["navsim", "navsim_tasks", "navsim_rewards"])
def test_no_modules_import_each_other_in_a_circle(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 5


def test_a_reward_needs_no_task_simulator_or_gymnasium():
    code = """
import sys, torch, navsim
terms = {"near": {"type": "tracking_tanh", "weight": 2, "std": 1}, "x": {"expr": "1", "weight": 1}}
state = {"goal_distance": torch.zeros(1)}
t = navsim.Transition.from_outcomes(state, state, torch.zeros(1, 2))
assert navsim.RewardManager({"terms": terms})(t).total == 3
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "navsim_rewards" in loaded
    assert not {"navsim_tasks", "pybullet", "numba", "gymnasium", "hydra", "wandb"} & {*loaded}


def test_hydra_is_used_through_its_public_modules():
    assert [p for p in (ROOT / "navsim").rglob("*.py") if "hydra._internal" in p.read_text()] == []
