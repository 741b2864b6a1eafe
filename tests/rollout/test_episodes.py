import numpy as np
import pytest
from helpers import rollout_of

from navsim.env.play import play


def ahead(rollout):
    return np.tile([1.0, 0.2], (rollout.env.num_envs, 1))


@pytest.mark.parametrize(("sim", "workers"), [("fast", 1), ("pybullet", 1), ("fast", 2)])
def test_robots_with_no_episode_left_stand_still_and_change_no_other(sim, workers):
    words = [f"sim={sim}", "scene=urban", "task.max_steps=40"]
    with rollout_of(*words, f"workers={workers}", num_envs=4) as rollout:
        together = {}
        for index, episode in play(rollout, ahead, range(5)):
            together[index], speeds = episode, rollout.env.state.arrays["speed"]
        assert np.count_nonzero(speeds) == 1
        again = dict(play(rollout, ahead, range(5)))
    with rollout_of(*words, "workers=1") as rollout:
        for index, alone in play(rollout, ahead, range(5)):
            for other in (together, again):
                assert other[index].states["position"] == pytest.approx(alone.states["position"])
