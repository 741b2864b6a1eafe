import os
import random
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ROOT, TINY, compose, env_of, term_plugin, write
from random_expressions import number

import navsim

pytestmark = pytest.mark.filterwarnings("ignore::navsim.common.log.NavsimWarning")
SHORT = ["sim=fast", "task.max_steps=40", "scene.goal_distance=[1.5,4]"]
ALONE = """
import runpy, sys, torch
sys.modules.update(dict.fromkeys(["navsim", "navsim_tasks", "navsim_rewards", "hydra", "numba"]))
for folder in sys.argv[1:]:
    file, steps = runpy.run_path(f"{folder}/reward.py"), torch.load(f"{folder}/steps.pt")
    assert file["check"]() == []
    torch.save((file["WEIGHTS"], [file["terms"](*step) for step in steps]), f"{folder}/found.pt")
"""
EVERY_FEATURE = [
    "task.quantities.slow=speed < 0.3",
    "task.quantities.gain=before.goal_distance - goal_distance",
    "+rewards.terms.gated={type:action_l2,when:'slow or failure',weight:-1}",
    "+rewards.terms.change={type:tracking_tanh,std:2,as_difference:true,weight:5}",
    "+rewards.terms.shaped={type:potential,weight:3}",
    "+rewards.terms.smooth={type:action_rate,weight:-1}",
    "+rewards.terms.jerk={type:jerk,weight:-0.1}",
    "+rewards.terms.late={type:timeout,weight:-7}",
    "+rewards.terms.gaining={expr:'gain - before.gain',weight:2}",
]
MATRIX = """from navsim import DerivedQuantity, register_quantity

@register_quantity("m")
class Matrix(DerivedQuantity):
    def read(self, state):
        return state["lidar"][:, 9:15].reshape(-1, 2, 3) / 5
"""
BEST = """import torch
from navsim import DerivedQuantity, register_quantity

@register_quantity("best")
class Best(DerivedQuantity):
    def read(self, state):
        return state["goal_distance"]

    def update(self, t):
        return torch.minimum(t.before["best"], t.after["goal_distance"])
"""


def played(overrides, count=60):
    """Other episodes than those that the export has seen."""
    rng = np.random.default_rng(1)
    with env_of(*overrides, num_envs=32) as env:
        for _ in range(count):
            action = rng.uniform(-1, 1, (32, len(env.actions.names)))
            if "goal" in env.state.arrays and action.shape[1] == 2:
                action += np.arctan2(*env.state.arrays["goal"].T[::-1])[:, None] * [0, 3] + [1, 0]
            yield env.step(env.actions.spread(action.clip(-1, 1)))


def check_same_without_navsim(rewards):
    expected = {}
    for folder, overrides in rewards.items():
        navsim.export_reward("torch", [*overrides, f"out={folder}"])
        steps, expected[folder] = [], []
        for step in played(overrides):
            t = step.transition
            outcome = {name: t.happened(name) for name in t.outcome} | {"timeout": t.truncated}
            before, after = ({n: v.clone() for n, v in own.items()} for own in (t.before, t.after))
            steps.append(
                (before, after, t.action.clone(), t.previous_action.clone(), outcome, t.dt)
            )
            expected[folder].append(step.reward)
        torch.save(steps, f"{folder}/steps.pt")
    subprocess.run([sys.executable, "-c", ALONE, *rewards], check=True)
    for folder, own in expected.items():
        weights, found = torch.load(f"{folder}/found.pt")
        for reward, terms in zip(own, found, strict=True):
            torch.testing.assert_close(terms, reward.raw, rtol=1e-4, atol=1e-4)
            total = sum(weights[name] * values for name, values in terms.items())
            torch.testing.assert_close(total, reward.total, rtol=1e-4, atol=1e-2)


@pytest.mark.slow
def test_every_preset_gives_the_same_values():
    homes = {
        "crowd": ["experiment=crowd", "task.max_steps=40"],
        "parking": ["experiment=parking", "task.max_steps=40"],
        "isaac": ["experiment=isaac_navigation"],
        "urban": ["experiment=urban_sim", "task.max_steps=40"],
        "pendulum": ["task=pendulum", "task.max_steps=40"],
        "kart": ["task=kart"],
    }
    presets = [path.stem for path in sorted((ROOT / "conf/rewards").glob("*.yaml"))]
    homes = {name: homes.get(name.partition("_")[0], SHORT) for name in presets}
    quick = {name: ["sim=fast"] * ("kart" not in name) for name in presets}
    assert len(presets) > 15
    check_same_without_navsim({n: [*quick[n], *homes[n], f"rewards={n}"] for n in presets})


@pytest.mark.slow
def test_gates_differences_and_quantities_carry_over():
    more = ["task.on_collision=continue", "task.on_success=continue", "rewards.scale_by_dt=true"]
    ruled = ["task.failures.spun=abs(turn_rate) > 0.9", "+rewards.terms.s={expr:spun,weight:-3}"]
    check_same_without_navsim(
        {
            "ending": [*SHORT, *EVERY_FEATURE, *ruled],
            "lasting": [*SHORT, *EVERY_FEATURE, *more],
            "next_goal": [*SHORT, "task.on_success=next_goal"],
        }
    )


@pytest.mark.slow
def test_random_expressions_give_the_same_values():
    rng = random.Random(0)
    quantities = {
        "a": "turn_rate",
        "b": "forward_speed - 0.4",
        "v": "lidar[3:6] - 4",
    }
    terms = {f"t{k}": number(rng, rng.randint(1, 4))[0] for k in range(150)}
    words = [f"+rewards.terms.{name}={{expr:'{text}',weight:1e-3}}" for name, text in terms.items()]
    words.append(f"plugins=[{write('matrix.py', MATRIX)}]")
    words += [f"task.quantities.{name}='{text}'" for name, text in quantities.items()]
    check_same_without_navsim({"random": [*SHORT, *words]})


@pytest.mark.slow
@pytest.mark.parametrize(
    "expression",
    [
        "t.after['lidar'][:, 10:20].min(dim=1).values * t.dt",
        "torch.where(t.failure, -1.0, t.action @ torch.tensor([0.3, -2.0]))",
        "torch.zeros(len(t.action)).add_(t.after['speed']) ** 2 / (1 + t.gamma)",
    ],
)
def test_a_term_in_python_gives_the_same_values(expression):
    check_same_without_navsim({"own": [*SHORT, *term_plugin("own.py", "own", expression)]})


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        ("torch.from_numpy(t.after['speed'].numpy())", "takes values out of torch"),
        ("t.after['speed'] * (2 if t.after['speed'].max() > 0.5 else 1)", "as `if`"),
        ("t.after['speed'] + next(COUNT)", "other values outside navsim"),
    ],
)
def test_a_term_that_cannot_be_exported_is_refused_by_name(refused, cli, expression, why):
    words = term_plugin("own.py", "own", expression, "COUNT = iter(range(10**9))")
    said = refused("export", "--reward", "torch", *SHORT, *words, "out=out")
    assert "'own' cannot be exported" in said and why in said
    assert (
        "'own', whose weight is 0"
        in cli("export", "--reward=torch", *SHORT, *words, "zero=[own]").err
    )


@pytest.mark.slow
def test_a_runs_reward_is_exported_and_its_check_notices_an_edit(cli):
    cli("train", *TINY, "rewards.collision_penalty=-500", "out=run")
    said = cli("export", "--reward", "mjlab", "--from", "run", "task.max_steps=300", "out=out").out
    command = [sys.executable, *shlex.split(said.rpartition(": python ")[2])]
    assert subprocess.check_output(command, text=True) == "Unchanged.\n"
    source = Path("out/reward.py").read_text()
    assert 'term_cfg("collision"),  # -500 / 0.1 = -5000' in source and "lidar" not in source
    for old, new, change in (
        ("/ 5.0", "/ 4.0", "the term tracking_coarse gives other values"),
        ('t.outcome["success"].float()', "t.terminated.float()", "arrival gives other values"),
        ("-500.0", "-50.0", "weights was"),
        ('    "velocity": reward_velocity,\n', "", "velocity was removed"),
    ):
        write("out/reward.py", source.replace(old, new))
        checked = subprocess.run(command, capture_output=True, text=True)
        assert checked.returncode == 1 and change in checked.stdout
    assert "edited" in cli("export", "--reward", "mjlab", *SHORT, "out=out", status=2).err


def test_a_schedule_carries_over():
    words = [*SHORT, "+rewards.terms.velocity.schedule={to:0,start:1000,end:3000}"]
    navsim.export_reward("torch", [*words, "out=out"])
    weight_at = runpy.run_path("out/reward.py")["weight_at"]
    assert [weight_at("velocity", step) for step in (0, 1500, 9000)] == [10, 7.5, 0]


def as_isaac_lab_has_it(state, origins, centre, lidar):
    """The root is off the footprint's centre, and each environment has an origin of its own."""

    def plane(name):
        return torch.view_as_complex(state[name].contiguous())

    def space(points):
        return torch.stack([points.real, points.imag, 0 * points.real], -1)

    facing, rate = torch.exp(1j * state["yaw"]), state["turn_rate"]
    place = plane("position") + torch.view_as_complex(origins[:, :2].contiguous())
    rays = state["lidar"] * torch.exp(1j * torch.tensor(lidar.angles).float())
    hits = space(place[:, None] + facing[:, None] * (complex(*lidar.offset) + rays))
    return {
        "root_link_pos_w": space(place - facing * centre),
        "pos_w": space(place - facing * centre),
        "heading_w": state["yaw"].clone(),
        "root_link_lin_vel_w": space(plane("velocity") - 1j * rate * facing * centre),
        "root_link_ang_vel_w": rate[:, None] * torch.tensor([0, 0, 1]),
        "ray_hits_w": hits.where(state["lidar"][..., None] < lidar.range, torch.inf),
        "pos_command_w": space(place + facing * plane("goal")),
        "heading_command_w": state["yaw"] + state["goal_heading_error"],
    }


@pytest.fixture
def replay():
    """Exports a reward that reads all that the binding has, and records navsim's episodes."""
    numbers = (
        "step yaw speed forward_speed turn_rate turn_acceleration goal_distance start_distance"
    )
    numbers += " goal_heading_error waypoint_distance route_distance"
    vectors = "position velocity acceleration command goal goal_heading waypoint target_velocity"
    read = [*numbers.split(), *(f"dot({name},[1,0.3])" for name in vectors.split())]
    read += ["sin(goal_bearing)", "lidar[7]", "before.best - best", "0.02 * min(clearance, 1)"]
    words = [
        *SHORT,
        *EVERY_FEATURE,
        *(f"+rewards.terms.r{k}={{expr:'{text}',weight:1}}" for k, text in enumerate(read)),
        "+rewards.terms.ramp={expr:speed,weight:0,schedule:{to:4,start:320,end:960}}",
        f"plugins=[{write('best.py', BEST)}]",
        "robot.lidar={rays:180,offset:[0.1,0.05]}",
        "task.goal_heading=true",
        "task.heading_tolerance=null",
    ]
    navsim.export_reward("isaaclab", [*words, "out=."])
    source = Path("reward.py").read_text().replace("CENTRE = (0.0, 0.0)", "CENTRE = (0.2, -0.1)")
    write("reward.py", source)
    cfg, origins = compose(*words), torch.arange(96.0).reshape(32, 3) / 4
    manager, steps, expected = navsim.RewardManager(cfg.reward), [], []
    for k, step in enumerate(played(words, 90)):
        t, frame = step.transition, (origins, 0.2 - 0.1j, cfg.task.robot.lidar)
        states = {n: as_isaac_lab_has_it(getattr(t, n), *frame) for n in ("before", "after")}
        steps.append({**states, "action": t.action.clone(), "ended": dict(t.outcome)})
        manager.set_step(32 * k)
        expected.append(manager(t).weighted_table.T)
    saved = {"steps": steps, "origins": origins, "dt": 0.1, "lidar_offset": (0.3, -0.05, 0.2)}
    torch.save(saved, "steps.pt")
    return torch.stack(expected)


def in_isaac_lab():
    """ISAAC_PYTHON names a Python that has Isaac Lab. Otherwise its managers are stand-ins."""
    python = os.environ.get("ISAAC_PYTHON", sys.executable)
    return subprocess.run([python, ROOT / "tests/isaac_replay.py"], capture_output=True, text=True)


@pytest.mark.slow
def test_the_binding_gives_navsims_values_across_resets(replay):
    ran = in_isaac_lab()
    assert ran.returncode == 0, ran.stderr
    assert ("isaaclab" in ran.stdout) == ("ISAAC_PYTHON" in os.environ)
    assert replay.flatten(0, 1).any(0).all()
    torch.testing.assert_close(torch.load("rewards.pt"), replay, rtol=1e-4, atol=2e-3)


@pytest.mark.slow
def test_a_wrong_name_fails_at_start_up(replay):
    source = Path("reward.py").read_text()
    for old, new, said in (
        ('ROBOT = "robot"', 'ROBOT = "rover"', "fails: 'rover'. Check the names in Binding"),
        ('GOAL = "goal"', 'GOAL = "pose"', "fails: 'pose'"),
        ('"collision": ["collision"]', '"collision": []', "Binding.TERMINATIONS names ['success']"),
        ("DT = 0.1 ", "DT = 0.2 ", "export it again with task.dt=0.1"),
        ("clamp(max=self.RANGE)", "clamp(max=self.RANGE)[:, :9]", "gives shape (9,)"),
    ):
        write("reward.py", source.replace(old, new))
        errors = in_isaac_lab().stderr
        assert said in errors and "managers.RewardManager(" in errors


def test_what_only_the_users_environment_knows_is_left_to_write(cli):
    said = cli(
        "export", "--reward", "mjlab", "experiment=crowd", "task.max_steps=40", "out=out"
    ).out
    assert "Write these methods" in said and "pedestrian_clearance" in said
    assert "Write Binding.pedestrian_clearance" in Path("out/reward.py").read_text()


@pytest.mark.parametrize(
    ("overrides", "warns"),
    [
        (["scene=urban"], True),
        (["scene=clutter"], False),
        (["scene=urban", "~rewards.terms.velocity"], False),
    ],
)
def test_a_reward_that_follows_a_route_is_exported_with_a_warning(overrides, warns):
    said = navsim.export_reward("isaaclab", [*overrides, "task.max_steps=40"])["warnings"]
    assert any("target_velocity along a route" in text for text in said) == warns


def test_a_time_out_needs_to_know_of_success_where_that_ends_nothing():
    late = ["~rewards.terms.arrival", "+rewards.terms.late={type:timeout,weight:-1}"]
    written = navsim.export_reward("mjlab", [*SHORT, *late, "task.on_success=continue"])
    assert written["to_write"] == ["flag_success"]


def test_bad_commands_are_explained(refused):
    assert "Did you mean 'isaaclab'" in refused("export", "--reward", "isaclab")
    assert "for --reward" in refused("export", "run", "--from", "run")


@pytest.mark.slow
def test_the_binding_refuses_rays_that_are_not_navsims(replay):
    for lidar, said in (
        ({"ray_alignment": "yaw"}, 'ray_alignment="base"'),
        ({"attach_yaw_only": True}, 'ray_alignment="base"'),
        ({"horizontal_fov_range": (0, 360)}, "horizontal_fov_range to (-180.0, 180.0)"),
    ):
        torch.save(torch.load("steps.pt") | {"lidar": lidar}, "steps.pt")
        assert said in in_isaac_lab().stderr.splitlines()[-1]
