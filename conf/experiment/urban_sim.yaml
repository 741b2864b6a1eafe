# @package _global_
defaults:
  - override /sim: fast
  - override /robot: coco_steered
  - override /scene: urban
  - override /rewards: urban_sim_original

task:
  dt: 0.2
  max_steps: 150
curriculum:
  distance: {key: scene.goal_distance, start: [5, 10], stages: 10}
