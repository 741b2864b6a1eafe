"""Above the environment: the reward, what the policy sees, the curves and the clock."""
