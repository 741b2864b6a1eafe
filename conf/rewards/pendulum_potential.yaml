# Potential shaping replaces progress.
defaults: [pendulum, _self_]

terms:
  progress: {weight: 0}
  potential: {type: potential, weight: 0.2, quantity: balance_distance}
