# @package _global_
# CrowdNav's circle crossing. docs/experiments.md says where it differs.
defaults:
  - override /sim: fast
  - override /robot: holonomic
  - override /scene: crossing
  - override /rewards: crowd

gamma: 0.974 # CrowdNav's 0.9 a second
steps: 1_500_000
robot:
  limits: {acceleration: 4.0} # from rest to top speed in one step
task:
  dt: 0.25
  max_steps: 100
  arrival_radius: 0.3
  personal_space: 0.2
