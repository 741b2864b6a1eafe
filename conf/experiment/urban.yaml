# @package _global_
# Trains best among pedestrians.
defaults:
  - override /sim: fast
  - override /scene: urban

steps: 1_800_000
task:
  observations:
    - lidar
    - waypoint
    - route_distance
    - forward_speed
    - turn_rate
    - command
    - pedestrian_cues
    - pedestrian_risks
learner:
  entropy: 0.005
  learning_rate: 4.0e-3
rewards:
  arrived_reward: 3000
  collision_penalty: -3000
  terms:
    proximity: {type: proximity, weight: -40, margin: 0.3}
