"""navsim's PPO."""
