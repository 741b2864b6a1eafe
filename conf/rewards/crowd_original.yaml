# CrowdNav's reward.
terms:
  arrival: {type: arrival, weight: 1}
  collision: {type: collision, weight: -0.25}
  discomfort:
    expr: relu(margin - pedestrian_clearance) * dt
    params: {margin: 0.2}
    when: not terminated
    weight: -0.5
