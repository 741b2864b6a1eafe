# @package _global_
steps: null
num_envs: 1
learner:
  name: q_learning
  episodes: 400 # the budget, in place of steps
  step_size: 0.5
  final_epsilon: 0.05
  epsilon_episodes: 200 # epsilon is max(final_epsilon, 1 - episode / epsilon_episodes)
