task:
  name: navigation
  dt: 0.1
  max_steps: 50
  arrival_radius: 1.0
  arrival_speed: null
  goal_heading: false
  heading_tolerance: 0.3
  on_success: end
  on_collision: end
  target_speed: 1.0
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
  size: 20.0
  obstacles: 20
  obstacle_size:
  - 0.6
  - 1.8
  goal_distance:
  - 1.5
  - 3
  start_margin: 0.2
  pedestrians: 0
robot:
  name: coco_wheeled
  footprint:
    radius: 0.3
  limits:
    speed: 1.0
    turn_rate: 1.0
    acceleration: 2.0
    turn_acceleration: 3.0
  lidar:
    rays: 32
    range: 5.0
    field_of_view: 360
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
learner:
  name: ppo
  hidden:
  - 16
  rollout: 32
  epochs: 1
  minibatch: 512
  learning_rate: 0.006
  gae_lambda: 0.95
  clip: 0.2
  entropy: 0.01
  initial_action:
  - 0.5
  - 0.0
  initial_std: 0.6
  max_grad_norm: 1.0
  return_memory: null
sim: fast
zero: []
seed: 0
steps: 40000
num_envs: 64
gamma: 0.99
device: cpu
workers: null
plugins: []
out: required
init: null
metrics: {}
curriculum: {}
require: episode_length <= 3 and not collision_rate > 0.2 and (angular_jerk < 1 or
  spl > 0.5)
require_steps: null
policies: {}
seeds: null
baseline: null
compare: success_rate
ablate:
  terms: []
  keep_one: false
eval:
  episodes: 20
  sim: fast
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
  contact: 0.01
  centre: null
wandb:
  mode: auto
  project: null
  entity: null
  name: null
  group: null
  tags: []
  notes: null
  log_model: false
