"""The task protocol, and the batched environment that steps any task. It scores nothing."""
