# @package _global_
# Trains for BARN. Add scene.path=DIR.
defaults:
  - override /sim: fast
  - override /scene: barn
  - override /rewards: sparse

steps: 4_000_000
learner:
  hidden: [128, 128]
  learning_rate: 1.5e-3
  entropy: 0.003
robot:
  limits: {reverse_speed: 0.0} # its lidar does not see behind it
rewards:
  terms:
    collision: {weight: -2000}
    progress: {type: progress, weight: 100, quantity: goal_distance}
    near: {type: proximity, weight: -10, margin: 0.15}
    smooth: {type: action_rate, weight: -2} # or it may shake on the spot before a narrow gap
