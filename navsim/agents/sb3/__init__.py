"""SAC, TD3 and recurrent PPO, as Stable-Baselines3 and sb3-contrib implement them."""
