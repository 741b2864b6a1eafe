"""Learners, their policies, and evaluation."""
