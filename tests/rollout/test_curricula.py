import numpy as np
import pytest
from helpers import KART, TINY, compose, read, rows

import navsim
from navsim.runs.build import training_env
from navsim.runs.train import Context, train_run
from navsim.storage.folder import RunFolder


def stages_of(look, curriculum, *overrides):
    """What `look` sees at the end of each of three even stages."""
    words = ["sim=fast", "num_envs=8", "steps=240", "task.max_steps=2", *overrides]
    with training_env(compose(*words, f"curriculum.it={{stages:3,{curriculum}}}")) as env:
        seen = [env.step(np.zeros((8, 2))) and look(env) for _ in range(29)]
    return seen[8::10]


def obstacles(env):
    return {len(layout.shapes) - 4 for layout in env.simulation.world.layouts.values()}


def people(env):
    return set((abs(env.state.arrays["crowd_positions"]).max(2) < 50).sum(1))


def test_each_kind_of_key_moves_evenly_to_its_configured_value():
    assert stages_of(obstacles, "key:scene.obstacles,start:4") == [{4}, {12}, {20}]
    urban = ["scene=urban", "scene.pedestrians=6"]
    assert stages_of(people, "key:scene.pedestrians,start:0", *urban) == [{0}, {3}, {6}]
    far = stages_of(
        lambda r: r.state.arrays["start_distance"].mean(),
        "key:scene.goal_distance,start:2",
        "scene.goal_distance=[8,8]",
    )
    assert far == pytest.approx([2, 5, 8])
    radii = stages_of(lambda r: r.task.arrival_radius, "key:task.arrival_radius,start:3")
    assert radii == [3, 2, 1]
    noise = stages_of(
        lambda r: r.observe()[:, :32].sub(r.state["lidar"]).std(),
        "key:task.noise.lidar,start:0",
        "task.noise.lidar=1",
    )
    assert noise == pytest.approx([0, 0.5, 1], rel=0.15)
    term = "rewards.terms.it={expr:k,params:{k:7},weight:1}"
    raw = stages_of(
        lambda r: r.manager(r.null_transition()).raw["it"][0],
        "key:rewards.terms.it.params.k,start:1",
        term,
    )
    assert raw == [1, 4, 7]
    stds = stages_of(
        lambda r: r.manager.terms["tracking_fine"].std, "key:rewards.tracking_fine_std,start:4"
    )
    assert stds == [4, 2.5, 1]


def test_a_zeroed_term_stays_at_zero_under_a_curriculum():
    moved = "key:rewards.terms.velocity.weight,start:5"
    assert stages_of(lambda r: r.manager.weights["velocity"], moved, "zero=velocity") == [0, 0, 0]


def test_a_stage_is_passed_by_success_and_by_nothing_else(cli):
    # Every episode starts 5 m from the goal, and is over in a step.
    words = [*TINY, "task.max_steps=1", "scene.goal_distance=[5,5]", "steps=4000"]
    gate = "task.success=start_distance < 3.5"
    curriculum = "curriculum.far={key:scene.goal_distance,start:2,stages:4,advance:0.8}"
    said = cli("train", *words, gate, curriculum, "out=run").err
    assert rows("run")[-1]["curriculum/far"] == 4 and "ended at stage 3 of 4" in said
    assert read("run/result.json")["eval"]["success_rate"] == 0  # at the configured 5 m


def test_the_stage_survives_a_resume(tmp_path):
    curriculum = "curriculum.it={key:scene.obstacles,start:0,stages:50,advance:0.5}"
    made = compose(*TINY, "task.success=true", "steps=2048", curriculum)

    def interrupt(row, progress):
        if row["env_steps"] == 1024:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_run(made, RunFolder(tmp_path / "run"), Context(), interrupt)
    assert train_run(made, RunFolder(tmp_path / "run"), Context(), lambda *_: None).resumed
    stages = [row["curriculum_stage/it"] for row in rows("run")]
    assert stages[0] > 2 and np.diff(stages) == pytest.approx([stages[0]] * 3, abs=1)


def test_a_curriculum_reaches_the_workers():
    words = ["sim=fast", "num_envs=4", "workers=2", "scene.goal_distance=[8,8]"]
    with training_env(compose(*words, "curriculum.it={key:scene.goal_distance,start:2}")) as env:
        assert env.state.arrays["goal_distance"] == pytest.approx([2] * 4)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (
            ["curriculum.it={key:robot.limits.speed,start:1}"],
            "Choose from: scene.obstacles, scene.pedestrians, scene.goal_distance",
        ),
        (["curriculum.it={key:rewards.tracking_fine_std,start:0}"], "greater than 0"),
        (["curriculum.it={key:scene.goal_distance,start:0.5}"], "inside task.arrival_radius"),
        (["curriculum.it={key:scene.goal_distance,start:[1,2,3]}"], "start should be"),
        (["curriculum.it={key:scene.pedestrians,start:20}", "scene=urban"], "only add"),
        (["curriculum.it={key:scene.obstacles}"], "curriculum.it.start is missing"),
    ],
)
def test_bad_curricula(refused, words, said):
    assert said in refused("train", *TINY, *words)


@pytest.mark.parametrize("words", [TINY, KART])
def test_a_schedule_that_starts_after_the_end_is_warned_of(cli, words):
    late = "rewards.terms.late={type:alive,weight:0,schedule:{to:1,start:1e6}}"
    assert "starts at step 1,000,000" in cli("train", *words, late, "out=run").err
    assert "starts at step" in navsim.load("run").result["warnings"][-1]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_environment_counts_each_episode_once(mode):
    # Every episode succeeds in one step, and with four environments a stage takes 40 of them.
    curriculum = "curriculum.it={key:rewards.terms.collision.weight,start:0,stages:2,advance:1}"
    envs = navsim.make_vec_env(
        ["sim=fast", "task.success=true", curriculum], 4, autoreset_mode=mode
    )
    envs.reset(seed=0)
    episodes = 0
    while envs.manager.weights["collision"] == 0:
        episodes += envs.step(np.zeros((4, 2)))[2].sum()
    assert episodes == 40
