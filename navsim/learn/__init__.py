"""Learners, their policies, and the training curves and evaluation that judge them."""
