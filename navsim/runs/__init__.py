"""One run: building, checking, training and evaluating it."""
