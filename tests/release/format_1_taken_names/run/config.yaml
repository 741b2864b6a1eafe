task:
  name: kart
  dt: 1.0
  max_steps: 5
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
    mine:
      type: jerk
      weight: 1
      when: late
      params:
      - 1
      - 2
sim: fast
zero: []
learner:
  episodes: 10
  step_size: 0.5
  final_epsilon: 0.05
  epsilon_episodes: 200
  name: q_learning
seed: 0
steps: null
num_envs: 1
gamma: 0.95
device: cpu
workers: null
plugins:
- mine.py
out: run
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
  mode: auto
  project: null
  entity: null
  name: null
  group: null
  tags: []
  notes: null
  log_model: false
