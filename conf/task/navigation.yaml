# @package _global_
defaults:
  - _self_
  - /rewards: navigation
  - /robot: coco_wheeled
  - /scene: clutter

gamma: 0.99
task:
  name: navigation
  dt: 0.1 # seconds a control step
  max_steps: 300
  arrival_radius: 1.0 # m
  target_speed: 1.0 # m/s, the length of target_velocity
  personal_space: 0.5 # m from the robot's outline to a person's, for the metric
  # The waypoint is the goal itself in a scene without routes.
  observations: [lidar, waypoint, forward_speed, turn_rate, command]
  physics_rate: 20 # Hz, in PyBullet; finer whenever something is within reach
  solver_iterations: 10

ppo_tuning:
  pybullet:
    steps: 500_000
    num_envs: 24 # each is a PyBullet client of about 35 MB
    learner:
      rollout: 96
      epochs: 4
      minibatch: 576
  fast:
    steps: 800_000
    num_envs: 256
    learner:
      epochs: 2
      minibatch: 1024
