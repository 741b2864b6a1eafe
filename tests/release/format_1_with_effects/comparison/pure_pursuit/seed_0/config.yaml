task:
  name: navigation
  dt: 0.1
  max_steps: 120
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
  - route_distance
  - forward_speed
  - turn_rate
  physics_rate: 20
  solver_iterations: 10
  motor_lag:
  - 0.1
  - 0.2
scene:
  type: layout
  bounds:
  - 0
  - 0
  - 8
  - 3
  start:
    x: 1
    y:
    - 1.3
    - 1.7
    yaw: 0
  goal:
    x: 7
    y: 1.5
  people:
  - path:
    - - 6.5
      - 1.5
    - - 0.5
      - 1.5
    speed:
    - 0.6
    - 0.9
    spread: 0.4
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
    rays: 8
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
    keep_right:
      type: keep_right
      weight: -60
learner:
  name: ppo
  hidden:
  - 24
  rollout: 32
  epochs: 1
  minibatch: 512
  learning_rate: 0.006
  gae_lambda: 0.95
  clip: 0.4
  entropy: 0.01
  initial_action:
  - 0.5
  - 0.0
  initial_std: 0.6
  max_grad_norm: 1.0
  return_memory: null
  overshoot_penalty: 1.0
  subsample: 0.35
sim: fast
zero: []
seed: 0
steps: 1000000
num_envs: 512
gamma: 0.99
device: cpu
workers: 1
plugins: []
out: null
init: null
metrics: {}
curriculum: {}
require: null
require_steps: null
policies:
  pure_pursuit:
    memory: 1.5
    inflation: 1
    aversion: 4
    horizon: 0.6
    margin: 0.05
    look_ahead: 0.5
    look_ahead_time: 0.5
    slow_radius: 0.9
    slow_gap: 0.3
    least_speed: 0.25
    turn_in_place: 0.785
seeds: null
baseline: null
compare: null
ablate:
  terms: []
  keep_one: false
  scales:
  - 0.0
eval:
  episodes: 6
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
