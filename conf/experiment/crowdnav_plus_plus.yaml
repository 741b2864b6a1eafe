# @package _global_
# CrowdNav++'s crowd of 20. docs/experiments.md says where it differs.
defaults:
  - override /sim: fast
  - override /robot: holonomic
  - override /scene: crossing
  - override /rewards: crowdnav_plus_plus

scene:
  radius: 8.485 # 6 times the square root of 2
  scatter: 1.0
  new_goals: true
  robot_square: 12.0
  pedestrians: 20
  pedestrian_model: orca
  orca_horizon: 5.0
  orca_margin: 0.16
robot:
  limits: {acceleration: 8.0} # from one top speed to the opposite in one step
task:
  dt: 0.25
  max_steps: 200
  arrival_radius: 0.3
  personal_space: 0.25
eval:
  episodes: 500
  sim: fast # the paper's robot is a moving disc
policies:
  orca: {horizon: 5.0, margin: 0.32, responsibility: 0.5} # as the paper's baseline has them

ppo_tuning:
  fast: {steps: 5_000_000}
