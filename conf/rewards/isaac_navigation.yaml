# Isaac Lab's navigation reward. There every term is multiplied by dt, the termination too.
scale_by_dt: true
terms:
  termination: {expr: failure, weight: -400}
  position_coarse: {type: tracking_tanh, weight: 0.5, std: 2.0, quantity: goal_distance}
  position_fine: {type: tracking_tanh, weight: 0.5, std: 0.2, quantity: goal_distance}
  orientation: {expr: abs(goal_heading_error), weight: -0.2}
