# @package _global_
steps: 200_000
num_envs: 32
learner:
  name: sac
  hidden: [64, 64] # layers of the actor, and of each critic
  minibatch: 256
  learning_rate: 2.0e-3 # Adam's, which falls linearly to 0
  buffer: 1_000_000 # steps that the replay buffer holds
  warmup: 5000 # steps of random actions, before it learns
  steps_per_update: 32 # environment steps for each gradient step
  n_steps: 5 # of reward in each target
  tau: 0.02 # how fast the target networks follow
  initial_entropy: 0.02 # the entropy's coefficient, which is then learnt
