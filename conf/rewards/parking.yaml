# For experiment=parking, which defines parking_error.
terms:
  arrival: {type: arrival, weight: 100}
  collision: {type: collision, weight: -3} # at -20 it waits outside the bay, and never learns
  approach: {type: potential, weight: 5, quantity: parking_error}
