# Arrival and collision alone.
defaults: [navigation, _self_]

terms:
  tracking_coarse: {weight: 0}
  tracking_fine: {weight: 0}
  velocity: {weight: 0}
