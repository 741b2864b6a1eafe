task:
  name: navigation
  dt: 0.1
  max_steps: 20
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
  type: mix
  of:
  - frontal
  - overtaking
  - intersection
  - doorway
  - blind_corner
  - group
  parts:
    frontal:
      type: layout
      bounds:
      - 0
      - 0
      - 14
      - 3
      start:
        x: 1
        y:
        - 1.35
        - 1.65
        yaw:
        - -0.2
        - 0.2
      goal:
        x: 12
        y: 1.5
      people:
      - path:
        - - 12
          - 1.5
        - - 0.6
          - 1.5
        speed:
        - 0.8
        - 1.4
        spread: 0.3
    overtaking:
      type: layout
      bounds:
      - 0
      - 0
      - 16
      - 3
      start:
        x: 1
        y:
        - 1.35
        - 1.65
        yaw:
        - -0.2
        - 0.2
      goal:
        x: 14.5
        y: 1.5
      people:
      - path:
        - - 4.5
          - 1.5
        - - 15.4
          - 1.5
        speed:
        - 0.15
        - 0.3
        spread: 0.3
    intersection:
      type: layout
      bounds:
      - 0
      - 0
      - 14
      - 11
      boxes:
      - x: 2.75
        y: 2
        length: 5.5
        width: 4
      - x: 11.25
        y: 2
        length: 5.5
        width: 4
      - x: 2.75
        y: 9
        length: 5.5
        width: 4
      - x: 11.25
        y: 9
        length: 5.5
        width: 4
      mirror: true
      start:
        x: 1
        y:
        - 5.35
        - 5.65
        yaw:
        - -0.2
        - 0.2
      goal:
        x: 12.5
        y: 5.5
      people:
      - path:
        - - 7
          - 2.5
        - - 7
          - 10.4
        speed:
        - 0.9
        - 1.1
        spread: 0.2
        start_within:
        - 4.3
        - 4.5
    doorway:
      type: layout
      bounds:
      - 0
      - 0
      - 12
      - 6
      walls:
      - - - 6
          - 0
        - - 6
          - 2.35
      - - - 6
          - 3.65
        - - 6
          - 6
      start:
        x: 1
        y:
        - 2.8
        - 3.2
        yaw:
        - -0.2
        - 0.2
      goal:
        x: 11
        y: 3
      people:
      - path:
        - - 9
          - 3
        - - 0.6
          - 3
        speed:
        - 0.9
        - 1.2
        spread: 0.2
        start_within:
        - 6.5
        - 7.2
    blind_corner:
      type: layout
      bounds:
      - 0
      - 0
      - 9
      - 9
      boxes:
      - x: 3
        y: 6
        length: 6
        width: 6
      mirror: true
      start:
        x: 1
        y:
        - 1.3
        - 1.7
        yaw:
        - -0.2
        - 0.2
      goal:
        x: 7.5
        y: 8
      people:
      - path:
        - - 6.6
          - 6
        - - 6.6
          - 2.9
        - - 5.6
          - 2.4
        - - 0.6
          - 1.5
        speed:
        - 0.8
        - 1.2
        spread: 0.15
        start_within:
        - 4.6
        - 5.4
    group:
      type: layout
      bounds:
      - 0
      - 0
      - 16
      - 5
      start:
        x: 1
        y:
        - 2.3
        - 2.7
        yaw:
        - -0.2
        - 0.2
      goal:
        x: 14.5
        y: 2.5
      people:
      - path:
        - - 5
          - 2.5
        count: 3
        spread: 0.4
      - path:
        - - 15
          - 2.5
        - - 0.6
          - 2.5
        count: 2
        speed:
        - 0.7
        - 1.1
        spread: 0.4
        start_within:
        - 9
        - 11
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
      weight: 200
    progress:
      type: progress
      weight: 6
      quantity: route_distance
    collision:
      type: collision
      weight: -100
    personal_space:
      type: personal_space
      weight: -3
      margin: 0.6
    time_to_collision:
      type: time_to_collision
      weight: -0.5
      horizon: 3
    keep_right:
      type: keep_right
      weight: -6
      side: right
    proximity:
      type: proximity
      weight: -0.5
      margin: 0.3
    action_rate:
      type: action_rate
      weight: -0.2
learner:
  name: ppo
  hidden:
  - 16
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
steps: 20000
num_envs: 256
gamma: 0.99
device: cpu
workers: null
plugins: []
out: mix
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
