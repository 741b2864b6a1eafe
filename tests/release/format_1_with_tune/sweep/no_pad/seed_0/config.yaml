task:
  name: kart
  dt: 1.0
  max_steps: 16
  finish: 5
  pad: 2
  observations:
  - square
  - pad_used
rewards:
  scale_by_dt: false
  terms:
    finish:
      type: success
      weight: 10
    pad:
      type: pad
      weight: 0
      once: false
    progress:
      type: progress
      weight: 0
      quantity: goal_distance
    move:
      type: alive
      weight: 0
sim: fast
zero:
- pad
learner:
  episodes: 60
  step_size: 0.5
  final_epsilon: 0.05
  epsilon_episodes: 40
  name: q_learning
seed: 0
steps: null
num_envs: 1
gamma: 0.95
device: cpu
workers: 1
plugins: []
out: sweep/no_pad/seed_0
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
  episodes: 1
  sim: null
  split: test
  video: false
  gui: false
  num_envs: null
audit:
  enabled: true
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
  mode: auto
  project: null
  entity: null
  name: null
  group: null
  tags: []
  notes: null
  log_model: false
