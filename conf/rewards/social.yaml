# Among people: keep a distance, avoid them early, and pass them on the right.
terms:
  arrival: {type: arrival, weight: 200}
  progress: {type: progress, weight: 6, quantity: route_distance}
  collision: {type: collision, weight: -100}
  personal_space: {type: personal_space, weight: -3, margin: 0.6}
  time_to_collision: {type: time_to_collision, weight: -0.5, horizon: 3.0}
  keep_right: {type: keep_right, weight: -6, side: right} # at -2.5, 4 seeds in 10 kept left
  proximity: {type: proximity, weight: -0.5, margin: 0.3}
  action_rate: {type: action_rate, weight: -0.2}
