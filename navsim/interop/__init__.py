"""navsim with other tools: Gymnasium, Stable-Baselines3 and rsl_rl."""
