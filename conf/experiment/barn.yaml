# @package _global_
# Trains for BARN. Add scene.path=DIR.
defaults:
  - override /sim: fast
  - override /scene: barn
  - override /rewards: sparse

steps: 2_500_000
learner:
  hidden: [128, 128]
  learning_rate: 1.5e-3
  entropy: 0.003
rewards:
  terms:
    collision: {weight: -1000}
    progress: {type: progress, weight: 100, quantity: goal_distance}
