name: ppo
hidden: [64, 64] # layers of the actor, and of the critic
rollout: 32 # steps of each environment between updates
epochs: 4 # passes over a rollout
minibatch: 512
subsample: 1.0 # the fraction of the rollout that an epoch draws, by the size of the advantages
learning_rate: 3.0e-3 # Adam's, which falls linearly to 0
gae_lambda: 0.95
clip: 0.2 # how far a probability ratio may move in one update
entropy: 0.0 # a bonus for exploring, in units of standardised advantage
initial_action: [] # what the untrained policy does, on average; what it leaves out is 0
initial_std: 0.6 # of the exploration noise, which is then learnt
overshoot_penalty: 1.0 # on a mean action beyond the limits, where noise explores nothing
max_grad_norm: 1.0
return_memory: null # roughly how many earlier rollouts set the critic's scale; null is all
