"""An mjlab environment: a wheeled robot with a lidar crosses a field of posts to a goal."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import torch
from mjlab.actuator.xml_actuator import XmlActuatorCfg
from mjlab.entity import EntityArticulationInfoCfg, EntityCfg
from mjlab.envs import ManagerBasedRlEnv, ManagerBasedRlEnvCfg, mdp
from mjlab.managers.action_manager import ActionTerm, ActionTermCfg
from mjlab.managers.command_manager import CommandTerm, CommandTermCfg
from mjlab.managers.event_manager import EventTermCfg
from mjlab.managers.observation_manager import ObservationGroupCfg, ObservationTermCfg
from mjlab.managers.scene_entity_config import SceneEntityCfg
from mjlab.managers.termination_manager import TerminationTermCfg
from mjlab.scene import SceneCfg
from mjlab.sensor import ContactMatch, ContactSensorCfg, ObjRef, RayCastSensorCfg
from mjlab.sim import MujocoCfg, SimulationCfg
from mjlab.terrains import TerrainEntityCfg
from mjlab.utils.lab_api.math import quat_apply_inverse
from torch import Tensor

POSTS = 10
POST_RADIUS = 0.35
RANGE, ANGLES = 5.0, torch.arange(32) * math.tau / 32 - math.pi  # navsim's default lidar
ARRIVAL_RADIUS = 1.0
LIMITS, RATE_LIMITS = torch.tensor([1.0, 1.0]), torch.tensor([2.0, 3.0])  # of speed and turn rate
TO_WHEELS = torch.tensor([[1, 1], [-0.19, 0.19]]) / 0.1
POST = f"""<mujoco><worldbody><body name="post">
<geom type="capsule" size="{POST_RADIUS} 0.5" contype="0" conaffinity="2"/>
</body></worldbody></mujoco>"""


class Fan:
    def generate_rays(self, model: Any, device: str) -> tuple[Tensor, Tensor]:
        ways = torch.stack([ANGLES.cos(), ANGLES.sin(), 0 * ANGLES], dim=1).to(device)
        return 0 * ways, ways


class Drive(ActionTerm):
    """Takes navsim's action: the speed and the turn rate, as fractions of their limits."""

    action_dim = 2
    raw_action = None

    def __init__(self, cfg: ActionTermCfg, env: ManagerBasedRlEnv) -> None:
        super().__init__(cfg, env)
        self.twist = torch.zeros(env.num_envs, 2)

    def process_actions(self, actions: Tensor) -> None:
        most = RATE_LIMITS * self._env.step_dt
        self.twist += (actions.clamp(-1, 1) * LIMITS - self.twist).clamp(-most, most)

    def apply_actions(self) -> None:
        self._entity.set_joint_velocity_target(self.twist @ TO_WHEELS)

    def reset(self, env_ids: Tensor) -> None:
        self.twist[env_ids] = 0


@dataclass(kw_only=True)
class DriveCfg(ActionTermCfg):
    def build(self, env: ManagerBasedRlEnv) -> Drive:
        return Drive(self, env)


class Goal(CommandTerm):
    def __init__(self, cfg: CommandTermCfg, env: ManagerBasedRlEnv) -> None:
        super().__init__(cfg, env)
        self.pos_command_w = torch.zeros(env.num_envs, 3)

    @property
    def command(self) -> Tensor:
        robot = self._env.scene["robot"].data
        way = self.pos_command_w - robot.root_link_pos_w
        return quat_apply_inverse(robot.root_link_quat_w, way)[:, :2]

    def _resample_command(self, env_ids: Tensor) -> None:
        """Beyond the posts, as the start lies before them."""
        across = torch.empty(len(env_ids)).uniform_(-3, 3)
        self.pos_command_w[env_ids] = torch.stack([0 * across + 5, across, 0 * across + 0.1], 1)

    def _update_command(self, env_ids: Tensor | None) -> None:
        pass

    def _update_metrics(self) -> None:
        pass


@dataclass(kw_only=True)
class GoalCfg(CommandTermCfg):
    def build(self, env: ManagerBasedRlEnv) -> Goal:
        return Goal(self, env)


def seen(env: ManagerBasedRlEnv) -> Tensor:
    ranges = env.scene["lidar"].data.distances
    robot = env.scene["robot"].data
    motion = robot.root_link_lin_vel_b[:, :1], robot.root_link_ang_vel_b[:, 2:]
    goal = env.command_manager.get_command("goal")
    return torch.cat([ranges.where(ranges >= 0, RANGE), goal, *motion], dim=1)


def has_arrived(env: ManagerBasedRlEnv) -> Tensor:
    return env.command_manager.get_command("goal").norm(dim=1) <= ARRIVAL_RADIUS


def has_collided(env: ManagerBasedRlEnv) -> Tensor:
    return env.scene["bumper"].data.force_history.flatten(1).any(1)


def placed(name: str, **pose_range: tuple[float, float]) -> EventTermCfg:
    params = {"asset_cfg": SceneEntityCfg(name), "pose_range": pose_range}
    return EventTermCfg(func=mdp.reset_root_state_uniform, mode="reset", params=params)


def arena(rewards: dict[str, Any], num_envs: int, seed: int) -> ManagerBasedRlEnvCfg:
    robot = EntityCfg(
        spec_fn=partial(mujoco.MjSpec.from_file, str(Path(__file__).with_name("robot.xml"))),
        articulation=EntityArticulationInfoCfg((XmlActuatorCfg(target_names_expr=(".*",)),)),
        init_state=EntityCfg.InitialStateCfg(pos=(-5, 0, 0.1)),
    )
    post = partial(mujoco.MjSpec.from_string, POST)
    posts = {f"post_{k}": EntityCfg(spec_fn=post) for k in range(POSTS)}
    lidar = RayCastSensorCfg(
        "lidar", ObjRef("site", "lidar", "robot"), Fan(), ray_alignment="yaw", max_distance=RANGE
    )
    bumper = ContactSensorCfg("bumper", ContactMatch("geom", "hull", "robot"), history_length=5)
    observed = ObservationGroupCfg({"seen": ObservationTermCfg(func=seen)})
    return ManagerBasedRlEnvCfg(
        scene=SceneCfg(
            num_envs=num_envs,
            env_spacing=0,
            terrain=TerrainEntityCfg(terrain_type="plane"),
            entities={"robot": robot, **posts},
            sensors=(lidar, bumper),
        ),
        observations={"actor": observed, "critic": observed},
        actions={"drive": DriveCfg(entity_name="robot")},
        commands={"goal": GoalCfg(resampling_time_range=(1e6, 1e6))},
        events={
            "start": placed("robot", y=(-3, 3), yaw=(-math.pi, math.pi)),
            **{name: placed(name, x=(-3.5, 3.5), y=(-4, 4)) for name in posts},
        },
        terminations={
            "success": TerminationTermCfg(func=has_arrived),
            "collision": TerminationTermCfg(func=has_collided),
            "time_out": TerminationTermCfg(func=mdp.time_out, time_out=True),
        },
        rewards=rewards,
        sim=SimulationCfg(nconmax=16, njmax=48, mujoco=MujocoCfg(timestep=0.02, iterations=10)),
        decimation=5,
        episode_length_s=30,
        seed=seed,
    )
