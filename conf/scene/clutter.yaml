# @package _global_
scene:
  type: arena
  size: 20.0 # m a side
  obstacles: 20 # boxes and cylinders
  obstacle_size: [0.6, 1.8] # m across
  goal_distance: [5.0, 15.0] # m
  # Any scene takes these two, and the other keys for pedestrians in urban.yaml.
  start_margin: 0.2 # m of room around the robot, at its start and at its goal
  pedestrians: 0

ppo_tuning:
  fast:
    learner:
      epochs: 1 # quicker, for up to a point of success; see docs/training.md
      minibatch: 512
      learning_rate: 6.0e-3 # at 8.0e-3, such minibatches leave an odd seed stuck
