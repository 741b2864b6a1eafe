"""The task protocol, and the batched environment that steps and scores any task."""
