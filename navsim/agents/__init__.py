"""The Policy and Learner interfaces, the built-in learners, and evaluation."""
