task:
  name: navigation
  dt: 0.1
  max_steps: 300
  arrival_radius: 1
  target_speed: 1
  personal_space: 0.5
  observations:
  - lidar
  - waypoint
  - forward_speed
  - turn_rate
  - command
  physics_rate: 20
  solver_iterations: 10
scene:
  type: arena
  size: 20
  obstacles: 0
  obstacle_size:
  - 0.6
  - 1.8
  goal_distance:
  - 5
  - 15
robot:
  name: coco_wheeled
  footprint:
    radius: 0.3
  limits:
    speed: 1
    turn_rate: 1
    acceleration: 2
    turn_acceleration: 3
  lidar:
    rays: 32
    range: 5
    field_of_view: 360
sim: fast
rewards:
  scale_by_dt: false
  terms:
    arrival:
      type: arrival
      weight: 2000
    collision:
      type: collision
      weight: -200
    tracking_coarse:
      type: tracking_tanh
      weight: 10
      std: 5
      quantity: goal_distance
    tracking_fine:
      type: tracking_tanh
      weight: 50
      std: 1
      quantity: goal_distance
    velocity:
      type: velocity_alignment
      weight: 10
    slow:
      type: slow
      weight: -1
zero: []
learner:
  hidden:
  - 16
  rollout: 32
  epochs: 2
  minibatch: 1024
  learning_rate: 0.008
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.01
  initial_action:
  - 0.5
  - 0.0
  initial_std: 0.6
  max_grad_norm: 1.0
  return_memory: null
  name: ppo
seed: 0
steps: 100000
num_envs: 256
gamma: 0.99
device: cpu
workers: null
plugins:
- slow.py
out: stopped_run
seeds: null
baseline: null
compare: success_rate
ablate:
  terms: []
  keep_one: false
eval:
  episodes: 4
  sim: fast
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
