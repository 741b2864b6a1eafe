"""Compares each term in mjlab's reward manager with navsim's, on the same states.

It works those states out from MuJoCo's raw coordinates, so it shares nothing with the binding.
"""

import sys

import torch
from arena import ANGLES, POST_RADIUS, RANGE, arena
from mjlab.envs import ManagerBasedRlEnv
from mjlab.managers.event_manager import EventTermCfg
from reward import REWARDS
from torch import Tensor

import navsim

ENVS = 32
STEPS = 400
TOLERANCE = 1e-4  # of a term's largest value


def state_of(env: ManagerBasedRlEnv) -> dict[str, Tensor]:
    data = env.sim.data
    place = data.qpos[:, :2]
    velocity = data.qvel[:, :2]
    (w, x, y, z) = data.qpos[:, 3:7].T
    yaw = torch.atan2(2 * (w * z + x * y), 1 - 2 * (y**2 + z**2))
    way = env.command_manager.get_term("goal").pos_command_w[:, :2] - place
    up = torch.stack([2 * (x * z + w * y), 2 * (y * z - w * x)], dim=1)
    posts = torch.view_as_complex(data.mocap_pos[..., :2] - (place + 0.2 * up)[:, None])
    posts = posts[:, None] * torch.exp(-1j * (yaw[:, None] + ANGLES))[..., None]
    ranges = posts.real - (POST_RADIUS**2 - posts.imag**2).sqrt()
    return {
        "goal_distance": way.norm(dim=1),
        "target_velocity": way / way.norm(dim=1, keepdim=True),
        "velocity": velocity.clone(),
        "speed": velocity.norm(dim=1),
        "lidar": ranges.where(ranges > 0, RANGE).amin(-1).clamp(max=RANGE),
        "step": env.episode_length_buf.float(),
    }


def main(overrides: list[str]) -> None:
    cfg = arena(REWARDS, ENVS, seed=1)
    after = {}
    # Such an event fires after the reward and before any reset.
    cfg.events["watch"] = EventTermCfg(func=lambda env, _: after.update(state_of(env)), mode="step")
    env = ManagerBasedRlEnv(cfg, "cpu")
    manager = navsim.RewardManager(navsim.compose(overrides)["rewards"])
    env.reset()
    ours = []
    theirs = []
    outcomes = []
    previous = torch.zeros(ENVS, 2)
    for _ in range(STEPS):
        ahead, left = env.command_manager.get_command("goal").T
        action = torch.stack([torch.linspace(0, 1.5, ENVS), 2 * left.atan2(ahead)], dim=1)
        action = (action + 0.3 * torch.randn(ENVS, 2)).clamp(-1, 1)
        before = state_of(env)
        _, _, terminated, truncated, _ = env.step(action)
        ended = {name: env.termination_manager.get_term(name) for name in ("success", "collision")}
        outcome = ended | {"timeout": truncated}
        t = navsim.Transition.from_outcomes(before, after, action, previous, outcome, env.step_dt)
        ours.append(manager(t).weighted_table.T)
        rates = map(env.reward_manager.get_active_iterable_terms, range(ENVS))
        theirs.append(torch.tensor([[rate for _, (rate,) in row] for row in rates]) * env.step_dt)
        outcomes.append([flags.sum().item() for flags in t.outcome.values()])
        previous = action * ~(terminated | truncated)[:, None]

    print("Episodes:", dict(zip(t.outcome, torch.tensor(outcomes).sum(0).tolist(), strict=True)))
    sizes = torch.cat(ours).abs().amax(0)
    gaps = (torch.cat(ours) - torch.cat(theirs)).abs().amax(0)
    for name, size, gap in zip(manager.names, sizes, gaps, strict=True):
        print(f"{name}: up to {size:.4g} a step, and at most {gap:.2g} apart")
    if not (gaps <= TOLERANCE * sizes).all():
        sys.exit("mjlab's terms differ from navsim's.")


if __name__ == "__main__":
    main(sys.argv[1:])
