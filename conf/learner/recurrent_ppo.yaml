# @package _global_
steps: 600_000
num_envs: 64
learner:
  name: recurrent_ppo
  lstm: 64 # the size of its hidden state
  hidden: [64] # layers after the LSTM, in the actor and in the critic
  rollout: 32 # steps of each environment between updates; gradients reach no further back
  epochs: 4 # passes over a rollout
  minibatch: 1024
  learning_rate: 3.0e-3 # Adam's, which falls linearly to 0
  gae_lambda: 0.95
  clip: 0.2 # how far a probability ratio may move in one update
  entropy: 0.005 # a bonus for exploring, in units of standardised advantage
  initial_action: [] # what the untrained policy does, on average; what it leaves out is 0
  initial_std: 0.6 # of the exploration noise, which is then learnt
