# @package _global_
defaults:
  - _self_
  - /rewards: pendulum

gamma: 0.997 # success lies at least 250 steps off
task:
  name: pendulum
  dt: 0.02 # seconds a control step
  max_steps: 500
  max_force: 10.0 # N
  hold_steps: 250 # success is this many steps in a row within tolerance
  # m, m/s, degrees and rad/s, either side of 0
  tolerance: {position: 0.20, speed: 0.25, angle: 5.0, angular_speed: 0.5}
  start: {position: 0.3, speed: 0.1, angle: 6.0, angular_speed: 0.2}
  distance_weights: [1, 1, 1, 1] # of those four, in balance_distance
  fall_angle: 12.0 # degrees
  rail_limit: 0.80 # m
  observations: [cart_position, cart_speed, pole_angle, pole_speed, steps_held]
  physics_rate: 50 # Hz

ppo_tuning:
  pybullet: &tuning
    steps: 800_000
    num_envs: 64
    learner:
      rollout: 128
      minibatch: 1024
      learning_rate: 4.0e-3
      gae_lambda: 0.98 # centring the cart takes seconds
      return_memory: 2 # or the early falls set a scale too coarse to notice an off-centre cart
      initial_std: 0.25 # with more noise it never holds still long enough to meet success
  fast: *tuning
