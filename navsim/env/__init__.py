"""The task interface, and the batched environment with its reward, noise and curricula."""
