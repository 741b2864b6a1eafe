terms:
  arrival: {type: arrival, weight: 100}
  collision: {type: collision, weight: -20}
  approach: {type: potential, weight: 5, quantity: parking_error}
