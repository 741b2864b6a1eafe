# @package _global_
defaults:
  - override /sim: fast
  - override /robot: holonomic
  - override /scene: crossing
  - override /rewards: crowd

gamma: 0.974
steps: 1_500_000
robot:
  limits: {acceleration: 4.0}
task:
  dt: 0.25
  max_steps: 100
  arrival_radius: 0.3
  personal_space: 0.2
