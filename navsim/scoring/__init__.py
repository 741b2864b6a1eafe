"""Scores a real robot's recording under a reward."""
