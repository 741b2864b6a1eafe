"""`require`: a training that adapts the weights of costs until its requirements hold."""
