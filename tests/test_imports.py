"""Beside the layers, which import-linter checks."""

from graphlib import TopologicalSorter

import grimp
import pytest
from helpers import ROOT


@pytest.mark.parametrize("package", ["navsim", "navsim_tasks", "navsim_rewards"])
def test_no_modules_import_each_other_in_a_circle(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 5


def test_hydra_is_used_through_its_public_modules():
    assert [p for p in (ROOT / "navsim").rglob("*.py") if "hydra._internal" in p.read_text()] == []
