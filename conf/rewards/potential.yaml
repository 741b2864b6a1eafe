# Potential shaping replaces the dense terms.
defaults: [sparse, _self_]

terms:
  potential: {type: potential, weight: 100, quantity: goal_distance}
