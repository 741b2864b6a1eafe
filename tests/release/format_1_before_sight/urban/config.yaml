task:
  name: navigation
  dt: 0.1
  max_steps: 80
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
  - command
  - pedestrian_cues
  - pedestrian_risks
  physics_rate: 20
  solver_iterations: 10
scene:
  type: urban
  size: 26.0
  road_width: 3.0
  sidewalk_width: 2.5
  furniture: 16
  pedestrians: 9
  pedestrian_speed:
  - 0.6
  - 1.4
  pedestrian_radius: 0.25
  pedestrians_yield: false
  goal_distance:
  - 5.0
  - 15.0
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
  minibatch: 1024
  learning_rate: 0.004
  gae_lambda: 0.9
  clip: 0.2
  entropy: 0.005
  initial_action:
  - 0.5
  - 0.0
  initial_std: 0.6
  max_grad_norm: 1.0
  return_memory: null
sim: fast
zero: []
seed: 0
steps: 60000
num_envs: 64
gamma: 0.99
device: cpu
workers: null
plugins: []
out: urban
init: null
metrics: {}
curriculum: {}
require: null
require_steps: null
policies: {}
seeds: null
baseline: null
compare: success_rate
ablate:
  terms: []
  keep_one: false
eval:
  episodes: 8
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
