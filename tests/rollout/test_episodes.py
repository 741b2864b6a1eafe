import numpy as np
import pytest
from helpers import env_of, play


def ahead(env):
    return np.tile([1.0, 0.2], (env.num_envs, 1))


@pytest.mark.parametrize(("sim", "workers"), [("fast", 1), ("pybullet", 1), ("fast", 2)])
def test_robots_with_no_episode_left_stand_still_and_change_no_other(sim, workers):
    words = [f"sim={sim}", "scene=urban", "task.max_steps=40"]
    with env_of(*words, f"workers={workers}", num_envs=4) as env:
        together = {}
        for index, episode in play(env, ahead, range(5)):
            together[index], speeds = episode, env.state.arrays["speed"]
        assert np.count_nonzero(speeds) == 1
        again = dict(play(env, ahead, range(5)))
    with env_of(*words, "workers=1") as env:
        for index, alone in play(env, ahead, range(5)):
            for other in (together, again):
                assert other[index].states["position"] == pytest.approx(alone.states["position"])
