task:
  id: my_line:Line-v0
  name: gym
  kwargs:
    bounds: infinite
rewards:
  scale_by_dt: false
  terms:
    env:
      type: expr
      weight: 1
      expr: env_reward
      kind: event
sim: gym
zero: []
learner:
  hidden:
  - 8
  rollout: 128
  epochs: 6
  minibatch: 256
  learning_rate: 0.002
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.005
  initial_action: []
  initial_std: 0.6
  max_grad_norm: 1.0
  return_memory: 4
  name: ppo
seed: 0
steps: 2000
num_envs: 8
gamma: 0.99
device: cpu
workers: null
plugins: []
out: force_run
init: null
metrics: {}
curriculum: {}
seeds: null
baseline: null
compare: success_rate
ablate:
  terms: []
  keep_one: false
eval:
  episodes: 4
  sim: null
  split: test
  video: false
  gui: false
  num_envs: null
audit:
  enabled: false
  search: true
  scripts: true
  starts: null
  sim: null
  solve: null
  mends: true
  seconds: 150.0
tune:
  require: null
  minimize: null
  maximize: null
  trials: 32
  seeds: 5
  space: null
  sampler: gp
wandb:
  mode: disabled
  project: null
  entity: null
  name: null
  group: null
  tags: []
  notes: null
  log_model: false
