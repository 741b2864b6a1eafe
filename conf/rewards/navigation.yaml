# The default.
terms:
  arrival: {type: arrival, weight: 2000}
  collision: {type: collision, weight: -200}
  tracking_coarse: {type: tracking_tanh, weight: 10, std: 5.0, quantity: goal_distance}
  tracking_fine: {type: tracking_tanh, weight: 50, std: 1.0, quantity: goal_distance}
  velocity: {type: velocity_alignment, weight: 10}

aliases:
  arrived_reward: arrival.weight
  collision_penalty: collision.weight
  tracking_coarse_weight: tracking_coarse.weight
  tracking_coarse_std: tracking_coarse.std
  tracking_fine_weight: tracking_fine.weight
  tracking_fine_std: tracking_fine.std
  velocity_weight: velocity.weight
