task:
  name: kart
  dt: 1.0
  max_steps: 40
  finish: 9
  pad: 3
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
      weight: 2
      once: false
    progress:
      type: progress
      weight: 0
      quantity: goal_distance
    move:
      type: alive
      weight: 0
learner:
  name: q_learning
  episodes: 30
  step_size: 0.5
  final_epsilon: 0.05
  epsilon_episodes: 200
sim: fast
zero: []
seed: 1
steps: null
num_envs: 1
gamma: 0.95
device: cpu
workers: 1
plugins: []
out: ablation/full/seed_1
init: null
metrics: {}
curriculum: {}
require: null
require_steps: null
policies: {}
seeds: null
baseline: null
compare: null
ablate:
  terms:
  - pad
  keep_one: false
  scales:
  - 0.0
eval:
  episodes: 1
  sim: null
  split: test
  video: false
  gui: false
  num_envs: null
  checkpoint: last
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
score:
  goal: null
  odom: null
  scan: null
  command: null
  people: null
  contact: 0.01
  centre: null
  no_return: []
wandb:
  mode: auto
  project: null
  entity: null
  name: null
  group: null
  tags: []
  notes: null
  log_model: false
