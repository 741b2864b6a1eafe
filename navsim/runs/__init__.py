"""One run: building, training and evaluating it, its folder, and its W&B record."""
