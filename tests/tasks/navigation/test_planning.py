import math

import numba
import numpy as np
import pytest
from helpers import DATA, compose, needs_data
from numba.experimental import jitclass
from pytest import approx

import navsim
from navsim import Setup
from navsim_tasks.navigation.geometry.planning import Grid, grid_path, length_of
from navsim_tasks.navigation.geometry.shapes import distances, shapes_of


@needs_data
def test_all_optimal_lengths_of_the_moving_ai_benchmark():
    lines = (DATA / "movingai/random-32-32-10.map").read_text().splitlines()[4:]
    free = np.ascontiguousarray((np.array([list(line) for line in lines]) == ".").T)
    scenarios = (DATA / "movingai/random-32-32-10-random-1.scen").read_text().splitlines()[1:]
    assert len(scenarios) == 461
    for scenario in scenarios:
        *ends, optimal = scenario.split()[-5:]
        start, goal = np.array(ends, int).reshape(2, 2)
        assert length_of(grid_path(free, start, goal)) == approx(float(optimal), abs=1e-6)


def test_the_way_round_a_cylinder_is_two_tangents_and_an_arc():
    grid = Grid.of(shapes_of(0, 0, radius=1.7), (-6, -6, 6, 6), 0.3, 0.1)
    exact = 2 * math.sqrt(25 - 4) + 2 * (math.pi - 2 * math.acos(2 / 5))
    assert length_of(grid.route(np.array([-5, 0]), np.array([5, 0]))) == approx(exact, rel=0.015)


def test_there_is_no_way_through_a_wall():
    grid = Grid.of(shapes_of(0, 0, 0.01, 9), (-6, -6, 6, 6), 0.3, 0.1)
    assert grid.route(np.array([-5, 0]), np.array([5, 0])) is None


@pytest.mark.parametrize("scene", [["scene=clutter"], ["scene=urban"], ["scene.obstacles=60"]])
def test_every_goal_can_be_reached_from_a_free_start(scene):
    task, starts = compose(*scene).task, set()
    for seed in range(100):
        layout = task.layout(Setup("fast", 1), seed)
        assert 5 <= math.dist(layout.start[:2], layout.goal) <= 15
        assert distances(layout.shapes, *layout.start[:2]).min() >= 0.5
        assert layout.shortest_route(0.3, 0.1) is not None
        starts.add(tuple(layout.start))
    assert len(starts) == 100


def test_others_may_compile_what_they_like():
    navsim.make_env(["task=kart"])

    @jitclass([("count", numba.int64)])
    class Counter:
        def __init__(self):
            self.count = 3

    assert Counter().count == 3
