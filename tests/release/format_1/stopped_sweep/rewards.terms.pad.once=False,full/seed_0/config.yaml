task:
  name: kart
  dt: 1
  max_steps: 40
  finish: 9
  pad: 3
  observations:
  - square
  - pad_used
sim: fast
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
workers: 1
plugins: []
out: stopped_sweep/rewards.terms.pad.once=False,full/seed_0
seeds: null
baseline: null
compare: success_rate
ablate:
  terms:
  - pad
  keep_one: false
eval:
  episodes: 1
  sim: null
  split: test
  video: false
  gui: false
audit:
  enabled: false
  search: false
  scripts: true
  starts: 16
  sim: null
wandb:
  mode: auto
  project: null
  entity: null
