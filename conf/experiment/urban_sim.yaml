# @package _global_
# URBAN-SIM's point navigation. docs/experiments.md says where it differs.
defaults:
  - override /sim: fast
  - override /robot: coco_steered
  - override /scene: urban
  - override /rewards: urban_sim

task:
  dt: 0.1
  max_steps: 300
curriculum:
  distance: {key: scene.goal_distance, start: [5, 10], stages: 10}
