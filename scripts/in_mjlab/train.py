"""Trains mjlab's own learner under the exported reward.py. It does not use navsim."""

from collections import Counter
from dataclasses import asdict

import torch
from arena import arena
from mjlab.envs import ManagerBasedRlEnv
from mjlab.rl import (
    MjlabOnPolicyRunner,
    RslRlModelCfg,
    RslRlOnPolicyRunnerCfg,
    RslRlPpoAlgorithmCfg,
    RslRlVecEnvWrapper,
)
from reward import GAMMA, REWARDS

ENVS = 256
ITERATIONS = 150
GAUSSIAN = {"class_name": "GaussianDistribution", "init_std": 0.6, "std_type": "scalar"}
LEARNER = RslRlOnPolicyRunnerCfg(
    actor=RslRlModelCfg((64, 64), obs_normalization=True, distribution_cfg=GAUSSIAN),
    critic=RslRlModelCfg((64, 64), obs_normalization=True),
    # It does not normalise returns, and these run into the thousands. So the critic is not clipped.
    algorithm=RslRlPpoAlgorithmCfg(gamma=GAMMA, use_clipped_value_loss=False),
    logger="tensorboard",
    upload_model=False,
)


def main() -> None:
    env = RslRlVecEnvWrapper(ManagerBasedRlEnv(arena(REWARDS, ENVS, seed=0), "cpu"))
    runner = MjlabOnPolicyRunner(env, asdict(LEARNER), "log")
    runner.learn(ITERATIONS, init_at_random_ep_len=True)

    policy = runner.get_inference_policy()
    endings = env.unwrapped.termination_manager
    outcomes: dict[int, str] = {}  # of each environment's first episode
    with torch.inference_mode():
        seen, _ = env.reset()
        while len(outcomes) < ENVS:
            seen, *_ = env.step(policy(seen))
            for name in ("collision", "success", "time_out"):
                for index in endings.get_term(name).nonzero().flatten().tolist():
                    outcomes.setdefault(index, name)
    for name, count in Counter(outcomes.values()).most_common():
        print(f"{name}: {count / ENVS:.1%} of {ENVS} new episodes")


if __name__ == "__main__":
    main()
