"""Runs ./reward.py in Isaac Lab's order of a step, on the states in ./steps.pt.

It uses Isaac Lab's own managers if they import, and else stand-ins. It cannot import navsim.
"""

import sys
from types import ModuleType
from types import SimpleNamespace as Bag

import torch

sys.modules["navsim"] = None
sys.path.insert(0, "")


class ManagerTermBase:
    def __init__(self, cfg, env):
        pass


class TerminationManager:
    def __init__(self, cfg, env):
        self.active_terms, self.get_term_cfg, self._env = list(cfg), cfg.get, env
        self._flags = {name: torch.zeros(env.num_envs, dtype=bool) for name in cfg}

    def get_term(self, name):
        return self._flags[name]

    def compute(self):
        cfgs = {name: self.get_term_cfg(name) for name in self.active_terms}
        self._flags = {name: cfg.func(self._env, **cfg.params) for name, cfg in cfgs.items()}
        self.time_outs = self._flags["timeout"]
        self.terminated = torch.stack([self._flags[n] for n in cfgs if n != "timeout"]).any(0)


class RewardManager:
    def __init__(self, cfg, env):
        self._cfgs = {name: own for name, own in vars(type(cfg)).items() if isinstance(own, Bag)}
        self._terms = {name: own.func(cfg=own, env=env) for name, own in self._cfgs.items()}
        self._env = env

    def compute(self, dt):
        self._rates = {
            name: self._terms[name](self._env, **own.params) * own.weight
            for name, own in self._cfgs.items()
        }

    def get_active_iterable_terms(self, env_idx):
        return [(name, [rates[env_idx].item()]) for name, rates in self._rates.items()]

    def reset(self, env_ids):
        for term in self._terms.values():
            term.reset(env_ids=env_ids)


try:
    from isaaclab import managers
except ImportError:
    managers = ModuleType("isaaclab.managers")
    vars(managers).update(globals(), RewardTermCfg=Bag, TerminationTermCfg=Bag)
    sys.modules["isaaclab.managers"] = managers
    sys.modules["isaaclab.utils.configclass"] = Bag(configclass=lambda cls: cls)


class Scene(dict):
    pass


class Replay:
    """Before 3.0, Isaac Lab's data are tensors. Since then they have one under `torch`."""

    device, max_episode_length_s, common_step_counter, cfg = "cpu", 1.0, 0, None

    def __init__(self, saved):
        self.num_envs, self.step_dt = len(saved["origins"]), saved["dt"]
        self.episode_length_buf = torch.zeros(self.num_envs, dtype=int)
        self.sim, self.scene = Bag(is_playing=lambda: True), Scene()
        self.scene.env_origins, self._offset = saved["origins"], saved["lidar_offset"]
        self._lidar = saved.get("lidar", {})
        zeros = torch.zeros_like(saved["steps"][0]["action"])
        self.action_manager = Bag(action=zeros, prev_action=zeros, process_action=self._process)
        self.show(saved["steps"][0]["before"])

    def show(self, state):
        data = Bag(**{name: Bag(torch=value) for name, value in state.items()})
        self.scene["robot"] = Bag(data=data)
        settings = {"ray_alignment": "base", "horizontal_fov_range": (-180, 180)} | self._lidar
        pattern = Bag(horizontal_fov_range=settings.pop("horizontal_fov_range"))
        lidar = Bag(offset=Bag(pos=self._offset), pattern_cfg=pattern, **settings)
        self.scene["lidar"] = Bag(data=Bag(**state), cfg=lidar)
        self.command_manager = Bag(get_term={"goal": Bag(**state)}.__getitem__)

    def _process(self, action):
        self.action_manager.prev_action = self.action_manager.action
        self.action_manager.action = action.clone()


def main():
    from reward import RewardsCfg

    env, rewards = Replay(saved := torch.load("steps.pt")), []
    endings = {
        name: managers.TerminationTermCfg(
            func=lambda env, name: env.ended[name],
            params={"name": name},
            time_out=name == "timeout",
        )
        for name in saved["steps"][0]["ended"]
    }
    env.termination_manager = managers.TerminationManager(endings, env)
    manager = managers.RewardManager(RewardsCfg(), env)
    for step in saved["steps"]:
        env.show(step["before"])
        env.action_manager.process_action(step["action"])
        env.show(step["after"])
        env.ended, env.common_step_counter = step["ended"], env.common_step_counter + 1
        env.episode_length_buf += 1
        env.termination_manager.compute()
        manager.compute(dt=env.step_dt)
        rates = map(manager.get_active_iterable_terms, range(env.num_envs))
        rewards.append([[rate * env.step_dt for _, (rate,) in row] for row in rates])
        if len(over := torch.stack([*env.ended.values()]).any(0).nonzero().flatten().int()):
            env.action_manager.action[over] = env.action_manager.prev_action[over] = 0
            manager.reset(over)
            env.episode_length_buf[over] = 0
    torch.save(torch.tensor(rewards), "rewards.pt")
    print(managers.RewardManager.__module__)


if __name__ == "__main__":
    main()
