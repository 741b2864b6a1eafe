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
  arrival_speed: null # m/s; with one, the robot must also have all but stopped
  goal_heading: false # whether goals have a heading. The policy then sees it too
  heading_tolerance: 0.3 # rad within which it must be met; null leaves it to the reward
  on_success: end # or continue (it counts if it holds at the end), or next_goal
  on_collision: end # or continue: the robot is stopped, and may back away
  target_speed: 1.0 # m/s, the length of target_velocity
  personal_space: 0.5 # m from the robot's outline to a person's, for the metric
  # People behind a wall are unseen. With `sees_through_walls: true`, the policy is told of them.
  # A tracker's errors: `tracker: {position_noise: 0.1, velocity_noise: 0.2, miss_rate: 0.1}`.
  # The waypoint is the goal itself in a scene without routes.
  observations: [lidar, waypoint, forward_speed, turn_rate, command]
  physics_rate: 20 # Hz, in PyBullet; finer whenever something is within reach
  solver_iterations: 10

ppo_tuning:
  fast:
    steps: 2_000_000
    num_envs: 1024 # halved for a short budget, down to 256
    learner: &learner
      rollout: 32
      epochs: 1
      minibatch: 512
      subsample: 0.35
      learning_rate: 6.0e-3
      clip: 0.4
      entropy: 0.01
      # Left to itself it learns to drive both ways, and then dithers when the goal is abeam.
      initial_action: [0.5, 0.0]
  pybullet: # where a step costs much more than learning from it
    steps: 450_000
    num_envs: 24 # each is a PyBullet client of about 35 MB
    learner:
      <<: *learner
      rollout: 256
      epochs: 2
      minibatch: 1024
      subsample: 1.0
      learning_rate: 8.0e-3
      clip: 0.2
      overshoot_penalty: 0.0 # in so short a training it costs a point of success

sac_tuning: &off_policy
  pybullet: {num_envs: 24}
td3_tuning: *off_policy
recurrent_ppo_tuning:
  pybullet:
    num_envs: 24
    learner: {initial_action: [0.5, 0.0]}
  fast:
    num_envs: 128
    learner: {initial_action: [0.5, 0.0]}
